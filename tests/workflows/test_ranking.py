import rareflow
from tests.building import write_class


def test_alerts_come_first_and_the_nearest_known_session_is_the_reason(project, captures, tmp_path):
    rareflow.train(project, tmp_path / "detector", generate=False)
    odd = write_class(tmp_path / "odd", 1, lambda _: [200, -90, 60, *[-7] * 9], sessions=1)
    paths = [captures / "common" / "03.pcap", odd, captures / "rare" / "01.pcap"]
    findings = rareflow.rank(tmp_path / "detector", paths).findings
    kinds = [(each.detection["label"], each.detection["alert"]) for each in findings]
    assert kinds == [("rare", True)] * 2 + [("common", False)] * 5 and findings[2].detection["unfamiliar"]
    known = [lengths for _, lengths in rareflow.sessions(project)]
    assert [each.nearest_values for each in findings] == [known[each.nearest_id] for each in findings]
    assert sorted(each.nearest_id for each in findings[:2] + findings[3:]) == [12, 13, 14, 15, 50, 51]
    assert findings[2].reason.endswith("of common: 3 of 12 first lengths are equal")
    assert rareflow.rank(tmp_path / "detector", paths, most=3).findings == findings[:3]


def test_rows_are_ranked_too(table_project, flow_file, tmp_path):
    rareflow.train(table_project, tmp_path / "detector", generate=False)
    ranking = rareflow.rank(tmp_path / "detector", flow_file, most=5)
    assert [each.nearest_id + 1 for each in ranking.findings] == [
        each.detection["row"] for each in ranking.findings
    ]
    assert (
        len(ranking.findings[0].values) == len(ranking.columns)
        and sum(ranking.summary.labels.values()) == 540
    )
