import os
import subprocess
import sys
from pathlib import Path

_JOB = """
import sys, rareflow, rareflow_app.theme
from rareflow.workflows.demo import demo_captures
files = (demo_captures() / "chat" / "chat-01.pcap", rareflow_app.theme.FILES / "icons" / "detect.svg")
assert all(each.is_file() and "site" in each.parts for each in files) and "/site/" in rareflow.__file__
rareflow.export(sys.argv[1], "out.pcapng")
"""


def test_a_wheel_runs_from_an_empty_folder(generated, tmp_path):
    pip, root = [sys.executable, "-m", "pip", "--quiet"], Path(__file__).parents[1]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, root], check=True
    )
    subprocess.run(
        [*pip, "install", "--no-deps", "--target", tmp_path / "site", *tmp_path.glob("*.whl")], check=True
    )
    assert {each.name for each in (tmp_path / "site").glob("[!.]*") if "dist-info" not in each.name} == {
        "bin",
        "rareflow",
        "rareflow_app",
        "rareflow_resources",
    }
    (empty := tmp_path / "empty").mkdir()
    subprocess.run(
        [sys.executable, "-c", _JOB, generated],
        cwd=empty,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        check=True,
    )
    assert (empty / "out.pcapng").stat().st_size > 10_000
