import pytest

import rareflow
from rareflow.project.servers import shared_servers
from tests.building import Section, conversation

IMPORTED = ["web", "web", "mail", "mail", "mail"]


def test_rules_show_their_counts_first_and_the_first_match_wins(office, labels):
    edit = rareflow.label_by_rules(office, ["sni == ads.test -> (ignore)", "# remark", "port == 443 -> shop"])
    assert [line.split()[0] for line in edit.report] == ["2", "1", "2"]
    assert "2 more went to earlier rules" in edit.report[1]
    assert labels() == IMPORTED
    assert labels(edit) == ["shop", "(ignore)", "mail", "(ignore)", "mail"]


def test_edits_are_undone_one_by_one(office, labels):
    by_hand = labels(rareflow.label_sessions(office, [4], rareflow.NO_LABEL))
    assert by_hand == [*IMPORTED[:4], None]
    assert labels(rareflow.rename_label(office, "web", "mail")) == [*["mail"] * 4, None]
    assert rareflow.overview(office).sessions_per_class == {"mail": 4}
    assert rareflow.undo_labels(office) == "web -> mail"
    assert labels() == by_hand
    rareflow.undo_labels(office)
    assert labels() == IMPORTED
    with pytest.raises(rareflow.RareflowError, match="no label change to undo"):
        rareflow.undo_labels(office)


def test_labels_by_file(office, labels):
    assert labels(rareflow.label_by_file(office)) == ["monday"] * 2 + ["tuesday"] * 3


def test_background_traffic_is_what_classes_share(office):
    (server,) = shared_servers(rareflow.overview(office).table)
    assert (server.name, server.sessions.tolist(), server.classes) == (
        "ads.test",
        [1, 3],
        {"mail": 1, "web": 1},
    )


@pytest.mark.parametrize(
    ("comments", "expected"),
    [
        (["port scan", "", "beacon"], ["port scan", None, "beacon"]),
        (["label=port scan score=3", "odd", '{"Label": "beacon"}'], ["port scan", None, "beacon"]),
    ],
)
def test_labels_from_comments(tmp_path, comments, expected):
    section = Section().interface()
    for port, comment in enumerate(comments, 5000):
        section.packets(conversation(client=("10.0.0.1", port)), comment=comment)
    (tmp_path / "file").write_bytes(bytes(section))
    rareflow.import_captures(tmp_path, tmp_path / "file")
    rareflow.apply_labels(tmp_path, rareflow.label_from_comments(tmp_path))
    assert [session.label for session, _ in rareflow.sessions(tmp_path)] == expected


def sheet(office, text):
    (office / "labels.csv").write_text(text, newline="")
    return rareflow.label_from_csv(office, office / "labels.csv")


@pytest.mark.parametrize(
    "text",
    [
        "file,label\nmonday.pcap,a\ntuesday.pcap,b\n",
        "\ufeffLabel;File Name\r\na;MONDAY\r\n;\r\nb;mail\\tuesday.pcap\r\n",
        'May\n\ncapture\tnote\tclass\nmonday.pcap\t"x\ty"\t a \ncapture\tnote\tclass\ntuesday.pcap\t\tb\n',
    ],
)
def test_a_sheet_of_files_as_people_save_it(office, labels, text):
    assert labels(sheet(office, text)) == ["a", "a", "b", "b", "b"]


def test_a_sheet_spells_a_label_as_the_project_does(office, labels):
    assert (
        labels(sheet(office, "file,label\nmonday,MAIL\0\ntuesday,\uff57eb\n")) == ["mail"] * 2 + ["web"] * 3
    )


def test_a_sheet_of_connections_tells_them_apart_by_time(office, labels):
    edit = sheet(
        office,
        "Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Label\n"
        "10.9.0.1,443,10.0.0.1,40001,6,15/11/2023 22:13,ads\n"
        "10.0.0.1,40000,10.0.0.2,53,udp,15/11/2023 22:13:20,dns\n"
        "10.0.0.1,40000,10.0.0.2,443,tcp,01/11/2023 08:00,none\n",
    )
    assert labels(edit) == ["web", "web", "mail", "ads", "dns"]
    assert edit.report[-1].endswith("match no session: lines 4")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,kind\nmonday.pcap,a\n", "needs a header"),
        ("file,label\nmonday.pcap,\n", "No row of labels.csv has a label"),
        ("file,label\nfriday.pcap,a\n", "No row of labels.csv matches"),
        ("file,label\nmonday.pcap,a\nmonday,b\n", "lines 2 and 3 give one session two labels"),
        ("file,label\nmonday.pcap,a,b\n", "line 2: there are more cells"),
        ("src,sport,dst,dport,label\n10.0.0.1,1,10.0.0,2,a\n", "line 2: '10.0.0' is not an IP"),
        ("src,sport,dst,dport,time,label\n10.0.0.1,1,10.0.0.2,2,01/02/2023,a\n", "day first or month first"),
    ],
)
def test_a_bad_sheet_names_its_fault(office, text, cause):
    with pytest.raises(rareflow.RareflowError, match=cause):
        sheet(office, text)
