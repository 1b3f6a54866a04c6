import os
import shutil
import threading
from pathlib import Path

import pytest
from hypothesis import settings

import rareflow
from rareflow.workflows.isolated import collect_rarely
from tests.building import downloads, uploads, write_class
from tests.flows import TINY_TABDDPM, mixed, write

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
collect_rarely()

QUICK = {"training_steps": 30, "batch_steps": 256, "width": 16, "depth": 1, "sampling_steps": 3}
QUICK_GPT = {"training_steps": 20, "batch_steps": 256, "width": 16, "depth": 1}
TINY = {"training_steps": 2, "batch_size": 2, "width": 8}  # for any generator of images
TINY_DIFFUSION = TINY | {"patch": 16, "sampling_steps": 2}


@pytest.fixture(autouse=True)
def no_leaked_thread():
    before = set(threading.enumerate())
    yield
    assert not [thread for thread in set(threading.enumerate()) - before if not thread.daemon]


@pytest.fixture(scope="session")
def real_captures():
    folder = Path(os.environ.get("RAREFLOW_DATA", "")) / "captures"
    if "RAREFLOW_DATA" not in os.environ or not folder.is_dir():
        pytest.skip("RAREFLOW_DATA does not name the folder of real data")
    return folder


@pytest.fixture(scope="session")
def captures(tmp_path_factory):
    """48 sessions of `common` in 12 captures, and 20 of `rare` in 10. Do not change these files."""
    folder = tmp_path_factory.mktemp("captures")
    write_class(folder / "common", 12, downloads)
    write_class(folder / "rare", 10, uploads, sessions=2)
    return folder


@pytest.fixture
def project(captures, tmp_path):
    rareflow.import_captures(tmp_path / "project", captures)
    return tmp_path / "project"


@pytest.fixture(scope="session")
def _generated(captures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    rareflow.import_captures(folder, captures)
    rareflow.generate(folder, settings=QUICK)
    return folder


@pytest.fixture
def generated(_generated, tmp_path):
    """A project with a synthetic set."""
    return shutil.copytree(_generated, tmp_path / "generated")


@pytest.fixture(scope="session")
def _painted(captures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("painted")
    rareflow.import_captures(folder, captures)
    rareflow.generate(folder, method="tcdm", per_class=6, settings=TINY_DIFFUSION)
    return folder


@pytest.fixture
def painted(_painted, tmp_path):
    """A project with a synthetic set of images."""
    return shutil.copytree(_painted, tmp_path / "painted")


@pytest.fixture(scope="session")
def flow_file(tmp_path_factory):
    """300 rows of `common`, 200 of `other` and 40 of `rare`. Do not change this file."""
    return write(tmp_path_factory.mktemp("flows") / "flows.csv", mixed())


@pytest.fixture
def table_project(flow_file, tmp_path):
    rareflow.import_tables(tmp_path / "tables", flow_file)
    return tmp_path / "tables"


@pytest.fixture
def table_generated(table_project):
    rareflow.generate(table_project, settings=TINY_TABDDPM)
    return table_project


@pytest.fixture(scope="session")
def inception_weights():
    from huggingface_hub import hf_hub_download

    return hf_hub_download("timm/inception_v3.tv_in1k", "model.safetensors")
