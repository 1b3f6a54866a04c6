import gzip
import shutil
from pathlib import Path

import pytest

import rareflow
from rareflow.workflows.dissecting import dissect_packet
from tests.building import LENGTHS, conversation, pcap
from tests.conftest import QUICK


def test_sub_folders_name_the_labels(project):
    assert rareflow.overview(project).sessions_per_class == {"common": 48, "rare": 20}


@pytest.mark.parametrize(
    ("path", "options", "label"),
    [
        ("rare", {}, "rare"),
        ("rare/00.pcap", {}, None),
        ("rare/00.pcap", {"label_by": "file"}, "00"),
        ("", {"label_by": "none"}, None),
        ("", {"label": " all  of it"}, "all of it"),
    ],
)
def test_other_sources_of_labels(captures, tmp_path, path, options, label):
    rareflow.import_captures(tmp_path, captures / path, **options)
    assert {session.label for session, _ in rareflow.sessions(tmp_path)} == {label}


def test_the_same_bytes_add_nothing(project, captures, tmp_path):
    (tmp_path / "again.gz").write_bytes(gzip.compress((captures / "rare" / "00.pcap").read_bytes()))
    summary = rareflow.import_captures(project, [captures, tmp_path / "again.gz"])
    assert (summary.imported, len(summary.duplicates)) == ([], 23)
    assert len(rareflow.overview(project).table) == 68


def test_bad_files_stop_no_other(tmp_path):
    whole = pcap(conversation())
    for name, content in {"a": b"notes", "b": whole[:30], "c": whole[:-3], "d": whole}.items():
        (tmp_path / name).write_bytes(content)
    summary = rareflow.import_captures(tmp_path / "project", tmp_path)
    assert [records for _, records in rareflow.sessions(tmp_path / "project")] == [LENGTHS] * 2
    assert list(summary.failed) == [str(tmp_path / "a"), str(tmp_path / "b")]
    assert "cut off mid-packet" in summary.warnings[str(tmp_path / "c")]
    assert summary.tally.packets == 2 * len(conversation()) - 1


def test_a_project_works_without_its_captures_and_finds_them_again(captures, tmp_path):
    project, first = tmp_path / "project", shutil.copytree(captures, tmp_path / "first")
    rareflow.import_captures(project, first)
    first.rename(tmp_path / "second")
    detail = rareflow.session_detail(project, 0)
    assert rareflow.payload_image(detail.packets, detail.heads).any()
    assert rareflow.generate(project, settings=QUICK).counts["rare"] > 0
    with pytest.raises(rareflow.RareflowError, match="import it from its new place"):
        dissect_packet(detail, 0)
    rareflow.import_captures(project, tmp_path / "second")
    assert "sport     = 40000" in dissect_packet(rareflow.session_detail(project, 0), 0)


def test_cancelling_leaves_no_part_of_a_capture(captures, tmp_path):
    task = rareflow.Task(lambda stage, fraction: fraction > 0.5 and task.cancel())
    with pytest.raises(rareflow.Cancelled):
        rareflow.import_captures(tmp_path, captures, task=task)
    table = rareflow.overview(tmp_path).table
    assert len(table) == sum(capture.tally.sessions for capture in table.captures) < 68


def test_the_demo(tmp_path):
    rareflow.import_demo(tmp_path)
    table, plan = rareflow.overview(tmp_path).table, rareflow.plan_generation(tmp_path)
    assert table.is_demo and len(plan.classes) == 6 and plan.rare == ["beacon", "exfiltration"]
    assert sum(Path(capture.path).stat().st_size for capture in table.captures) <= 3_000_000
