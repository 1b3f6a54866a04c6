import inspect
import json
import subprocess
import sys

import pytest

import rareflow
from rareflow.cli import main
from tests.building import conversation, pcap
from tests.conftest import QUICK, TINY_DIFFUSION

QUICK_OPTIONS = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        output = capsys.readouterr()
        assert ended.value.code == status, output.err
        return output

    return run


def test_a_preset_an_estimate_and_an_experiment(run, project):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in TINY_DIFFUSION.items()]
    generate = ("generate", project, "--method=tcdm", "--preset=paper", "--depth=1", "--no-sharpen", *options)
    assert "Training: up to" in run(*generate, "--estimate").out
    assert rareflow.overview(project).synthetic_set is None
    assert "by tcdm (paper)" in run(*generate).err
    settings = rareflow.overview(project).synthetic_set.recipe.settings
    assert {
        "sampler": "ancestral",
        "precondition": False,
        "sharpen": False,
        "width": 8,
    }.items() <= settings.items()
    report = json.loads(run("experiment", project, "sweep", "--per-class=2", "--json").out)
    assert [row[0] for row in report["tables"][0]["rows"]] == [0, 1, 2]
    assert "payload_mean" in run("experiment", project, "agreement").out
    assert "no setting 'seeds'" in run("experiment", project, "sweep", "--seeds=3", status=1).err


def test_from_import_to_export(run, captures, tmp_path):
    imported = run("import", tmp_path, captures)
    assert not imported.out and "68 kept, 68 of them with TLS records" in imported.err
    first, *others = map(json.loads, run("sessions", tmp_path, "--json").out.splitlines())
    assert len(others) == 67
    expected = {
        "capture": str(captures / "common" / "00.pcap"),
        "client_port": 40000,
        "server_ip": "10.0.0.2",
        "server_port": 443,
        "label": "common",
        "excluded": None,
    }
    assert expected.items() <= first.items() and first["records"][:3] == [200, -90, 60]
    assert "common 9, rare 9" in run("generate", tmp_path, "--per-class", 9, *QUICK_OPTIONS).err
    verdict = json.loads(run("evaluate", tmp_path, "--json").out)["verdict"]
    assert run("evaluate", tmp_path).out.startswith(verdict["sentence"])
    run("export", tmp_path, tmp_path / "out.csv")
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 19
    trained = json.loads(run("train", tmp_path, tmp_path / "detector", "--no-generate", "--json").out)
    assert trained["sessions"] == {"common": 48, "rare": 20}
    scored = run("detect", tmp_path / "detector", captures / "rare", "--json").out.splitlines()
    assert [json.loads(line)["label"] for line in scored] == ["rare"] * 20
    assert run("detect", tmp_path / "detector", captures / "rare").out.startswith("capture,client_ip,")


def test_label(run, project):
    before = run("label", project).out
    assert run("label", project, "--rule", "sni == rare.test -> odd", "--dry-run").out.split()[0] == "20"
    assert run("label", project).out == before
    run("label", project, "--rename", "rare", "odd")
    run("label", project, "--ignore", "id < 8")
    assert run("label", project).out.split()[4:] == ["common", "40", "40", "odd", "20", "20", "(ignore)", "8"]
    run("label", project, "--undo")
    run("label", project, "--undo")
    assert run("label", project).out == before


def test_each_failure_is_one_line_with_its_cause(run, captures, tmp_path):
    def failure(*arguments, status=1):
        output = run(*arguments, status=status)
        (line,) = output.err.splitlines()
        assert not output.out
        return line

    project = tmp_path / "project"
    assert "is a folder with no captures" in failure("import", project, tmp_path)
    (tmp_path / "notes.pcap").write_text("notes")
    assert "notes.pcap is not a pcap or pcapng capture" in failure("import", project, tmp_path / "notes.pcap")
    assert "does not exist" in failure("import", project, tmp_path / "absent")
    assert "is not a Rareflow project" in failure("sessions", project)
    assert not project.exists()
    run("import", project, captures / "rare")
    for command in ("generate", "evaluate"):
        assert "only one class, 'rare'" in failure(command, project)
    assert "generate some first" in failure("export", project, tmp_path / "out.csv")
    assert "--per-class" in failure("generate", project, "--per-class", "many", status=2)


def test_a_server_name_cannot_steer_the_terminal(run, tmp_path):
    (tmp_path / "file").write_bytes(pcap(conversation(name="\x1b[2Jevil")))
    run("import", tmp_path, tmp_path / "file")
    assert r"\x1b[2Jevil" in run("sessions", tmp_path).out


def test_a_command_that_trains_says_nothing_but_its_result(project):
    options = ["--purpose=realism", "--per-class=2", "--training-steps=2"]
    command = [sys.executable, "-m", "rareflow", "generate", project, *options]
    (line,) = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert line.startswith("Generated 4 sessions")


def test_every_public_function_shows_its_signature():
    """A type that is imported only for mypy must stay in quotes, or this raises a NameError."""
    functions = filter(inspect.isfunction, (getattr(rareflow, name) for name in rareflow.__all__))
    assert all(inspect.signature(each).parameters for each in functions)


def test_help_import_and_the_window_start_without_torch(captures, tmp_path):
    program = f"""
import contextlib, sys
import rareflow
from rareflow.cli import main
for arguments in (["--help"], ["generate", "--help"], ["import", {str(tmp_path)!r}, {str(captures)!r}]):
    with contextlib.suppress(SystemExit):
        main(arguments)
assert "PySide6" not in sys.modules
import rareflow_app.window
assert not {{"torch", "sklearn", "pyarrow"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
