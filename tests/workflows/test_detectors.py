import csv
import json
import shutil
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

import rareflow
from rareflow.evaluation.selection import alert_thresholds
from rareflow.generators import GENERATORS
from tests.building import conversation, datagram, downloads, pcap, uploads, write_class
from tests.conftest import QUICK

DIFFUSION = GENERATORS["session-diffusion"]


@pytest.fixture(scope="module")
def detector(captures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("detector")
    rareflow.import_captures(folder, captures)
    with pytest.MonkeyPatch.context() as patch:
        quick = Mock(wraps=DIFFUSION, configure=lambda _: DIFFUSION.configure(QUICK))
        patch.setattr("rareflow.evaluation.tuning.GENERATORS", {DIFFUSION.name: quick})
        made = rareflow.train(folder, folder / "file")
    assert len(made.validation) == 8 and list(made.thresholds) == ["rare"]
    return folder / "file"


def test_new_captures_are_labelled_and_only_the_rare_class_alerts(detector, tmp_path):
    for name, shape in (("common", downloads), ("rare", uploads)):
        found = list(rareflow.detect(detector, write_class(tmp_path / name, 10, shape, seed=1)))
        assert [(each.label, each.alert) for each in found] == [(name, name == "rare")] * 40
        assert sum(each.unfamiliar for each in found) <= 6


def test_other_traffic_is_unfamiliar_and_what_lacks_tls_is_left_out(detector, tmp_path):
    (tmp_path / "file").write_bytes(pcap([datagram(b"x"), *conversation([900, 9000, -5, 17, -5, 17])]))
    (found,) = rareflow.detect(detector, tmp_path / "file")
    assert found.unfamiliar
    assert found[:5] == (str(tmp_path / "file"), "10.0.0.1", 40000, "10.0.0.2", 443)


def test_a_sessions_result_does_not_depend_on_the_others(detector, captures):
    alone = [each for path in sorted(captures.rglob("*.pcap")) for each in rareflow.detect(detector, path)]
    assert alone == list(rareflow.detect(detector, captures))


def test_csv_and_json_lines_agree(detector, captures, tmp_path):
    for name in ("out.csv", "out.jsonl"):
        assert rareflow.detect_to_file(detector, captures, tmp_path / name).labels == {
            "common": 48,
            "rare": 20,
        }
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows == [{key: str(value) for key, value in line.items()} for line in lines]


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_a_packets_detector_scores_every_session_under_tsharks_community_id(project, tmp_path):
    rareflow.train(project, tmp_path / "detector", view="packets", generate=False)
    packets = [
        datagram(b"x", ("10.0.0.9", 5000), ("10.0.0.2", 9)),
        datagram(b"x", ("10.0.0.2", 6000), ("10.0.0.2", 9)),
        conversation()[0],
        conversation(client=("2001:db8::9", 40000), server=("2001:db8::2", 443))[0],
    ]
    (tmp_path / "file").write_bytes(pcap(packets))
    command = [
        "tshark",
        "-r",
        tmp_path / "file",
        "--enable-protocol",
        "communityid",
        "-Tfields",
        "-ecommunityid",
    ]
    expected = subprocess.check_output(command, text=True).split()
    assert [
        each.community_id for each in rareflow.detect(tmp_path / "detector", tmp_path / "file")
    ] == expected


def test_detecting_needs_neither_torch_nor_scikit_learn(detector, captures):
    program = f"""
import sys, rareflow
assert len(list(rareflow.detect({str(detector)!r}, {str(captures)!r}))) == 68
assert not {{"torch", "sklearn"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_thresholds_spend_the_budget_and_no_more():
    confidence = np.linspace(0.51, 0.99, 200)
    probabilities = np.column_stack([1 - confidence, confidence])
    thresholds = alert_thresholds(np.zeros(200, int), probabilities, np.array([False, True]), 0.05)
    assert thresholds[0] == np.inf and np.sum(confidence > thresholds[1]) == 10


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda arrays, description: description.update(format=99), "newer Rareflow"),
        (lambda arrays, description: description.pop("classes"), "damaged"),
        (lambda arrays, description: arrays["classifier.nodes"].fill(0), "damaged"),
        (lambda arrays, description: arrays["classifier.roots"].fill(10**9), "damaged"),
        (lambda arrays, description: arrays.update({"classifier.telling": np.zeros(0, int)}), "damaged"),
    ],
)
def test_a_changed_file_is_refused(detector, captures, tmp_path, change, cause):
    with safe_open(detector, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        ((key, text),) = file.metadata().items()
    change(arrays, description := json.loads(text))
    save_file(arrays, tmp_path / "changed", {key: json.dumps(description)})
    with pytest.raises(rareflow.RareflowError, match=cause):
        list(rareflow.detect(tmp_path / "changed", captures))


def test_bad_input_names_its_fault(detector, project, captures):
    for call, cause in (
        (lambda: list(rareflow.detect(captures / "rare" / "00.pcap", captures)), "not a Rareflow detector"),
        (lambda: list(rareflow.detect(project / "absent", captures)), "no detector file"),
        (lambda: list(rareflow.detect(detector, detector)), "not a pcap"),
        (lambda: rareflow.train(project, project / "no" / "file"), "folder that exists"),
        (lambda: rareflow.train(project, project / "file", false_alerts=5), "from 0 to 1"),
        (lambda: rareflow.train(project, project / "file", alert=["odd"]), "no class 'odd'"),
    ):
        with pytest.raises(rareflow.RareflowError, match=cause):
            call()


@pytest.mark.parametrize(("captures_of_it", "sessions"), [(1, 1), (1, 2), (1, 10), (2, 1)])
def test_a_tiny_class_can_be_generated_evaluated_and_detected(captures, tmp_path, captures_of_it, sessions):
    tiny = write_class(tmp_path / "tiny", captures_of_it, uploads, sessions)
    rareflow.import_captures(tmp_path / "project", [captures / "common", tiny])
    for purpose in ("realism", "training"):
        assert rareflow.generate(tmp_path / "project", purpose=purpose, settings=QUICK).counts["tiny"]
    assert rareflow.evaluate(tmp_path / "project").verdict.outcome == "too few test sessions to tell"
    rareflow.train(tmp_path / "project", tmp_path / "file", generate=False)
    assert {each.label for each in rareflow.detect(tmp_path / "file", tiny)} == {"tiny"}


@pytest.mark.parametrize(("folder", "cause"), [("missing", "No such file"), ("file", "Not a directory")])
def test_an_output_that_cannot_be_written_is_named(project, captures, tmp_path, folder, cause):
    (tmp_path / "file").touch()
    rareflow.train(project, tmp_path / "detector", generate=False)
    with pytest.raises(rareflow.RareflowError, match=f"Cannot write .*{folder}.out.csv: {cause}"):
        rareflow.detect_to_file(tmp_path / "detector", captures, tmp_path / folder / "out.csv")
    with pytest.raises(rareflow.RareflowError, match=f"Cannot write .*{folder}.out.pcapng: {cause}"):
        rareflow.save_session(project, 0, tmp_path / folder / "out.pcapng")
