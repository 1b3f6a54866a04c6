"""Two real processes on loopback, against the weights that one process learns."""

import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

import rareflow
from tests.conftest import QUICK_GPT, TINY_DIFFUSION


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *place, "-m", "rareflow"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": "-1"}
    done = subprocess.run(
        [*command, *arguments], env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("transformer", QUICK_GPT | {"batch_steps": 384}),
        ("tcdm", TINY_DIFFUSION | {"training_steps": 4, "batch_size": 3}),
    ],
)
def test_two_processes_go_on_from_a_checkpoint_to_the_weights_of_one(
    project, tmp_path, monkeypatch, method, settings
):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)  # like the two processes
    for name, value in {"_SAVE_EVERY": 0, "_LOSS_EVERY": 0, "_SAVE_SHARE": 1e9}.items():
        monkeypatch.setattr(f"rareflow.learning.training.{name}", value)
    together, options = (
        shutil.copytree(project, tmp_path / "together"),
        {"method": method, "per_class": 2, "settings": settings},
    )
    rareflow.generate(project, **options)
    stopping = rareflow.Task(on_partial=lambda *_: stopping.cancel())
    with pytest.raises(rareflow.Cancelled):
        rareflow.generate(together, **options, task=stopping)
    flags = (f"--{name.replace('_', '-')}={value}" for name, value in settings.items())
    said = torchrun("generate", together, f"--method={method}", "--per-class=2", *flags)
    assert said.count("Generated 4") == said.count("Going on from step 1 ") == 1
    alone, shared = (load_file(each / "models" / "set-1.safetensors") for each in (project, together))
    # Adam blows up rounding where a gradient is all but zero, so a few weights may differ.
    errors = np.concatenate(
        [np.abs(alone[name] - shared[name]).ravel() for name in alone if "network." in name]
    )
    assert np.quantile(errors, 0.9) < 1e-5 and errors.any()


def test_other_methods_are_refused(project, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "0")
    with pytest.raises(rareflow.RareflowError, match="train under torchrun, not markov"):
        rareflow.generate(project, method="markov")
