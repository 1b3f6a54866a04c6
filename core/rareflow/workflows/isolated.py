"""Run a workflow in a child process: cancel is then immediate, and a crash cannot take the caller down.

The two sides speak JSON lines. This module is also the child's program.
"""

import atexit
import gc
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from importlib import import_module
from typing import Any

from rareflow.errors import RareflowError
from rareflow.task import Task

SERVE = "--serve-a-workflow"  # makes a bundle, which has no other interpreter, act as the child
_POLL = 0.05


def run_isolated(
    workflow: Callable[..., Any], *arguments: Any, task: Task, gpu: bool = True, **options: Any
) -> dict[str, Any]:
    """Returns the fields of the workflow's result. Arguments must be paths or what JSON can hold."""
    request = json.dumps([workflow.__module__, workflow.__name__, arguments, options], default=os.fspath)
    command = [sys.executable, *([SERVE] if hasattr(sys, "frozen") else ["-P", "-m", __name__])]
    pipe, environment = subprocess.PIPE, None if gpu else os.environ | {"CUDA_VISIBLE_DEVICES": "-1"}
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=log,
            env=environment,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ) as child,
    ):
        assert child.stdin and child.stdout
        watcher = threading.Thread(target=_kill_when_cancelled, args=(child, task))
        watcher.start()
        try:
            child.stdin.write(f"{request}\n".encode())
            child.stdin.flush()
            for kind, *values in map(json.loads, (line for line in child.stdout if line.endswith(b"\n"))):
                if kind == "result":
                    return dict(values[0])
                if kind == "error":
                    raise RareflowError(values[0])
                getattr(task, kind)(*values)
            child.wait()
        finally:
            child.kill()
            watcher.join()
        task.check()
        log.seek(0)
        last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise RareflowError(
            f"The work stopped unexpectedly (status {child.returncode}). {last_words}".strip()
        )


def _kill_when_cancelled(child: subprocess.Popen[bytes], task: Task) -> None:
    while child.poll() is None:
        if task.wait(_POLL):
            child.kill()
            child.wait()


def collect_rarely() -> None:
    """Loading numba or torch makes a great many lasting objects, which the collector would keep visiting."""
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # training loads it, and it would print a page of leaks
        gc.freeze()


def serve() -> None:
    collect_rarely()
    channel = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what a library prints must not reach the channel
    module, name, arguments, options = json.loads(sys.stdin.readline())

    def send(*message: object) -> None:
        print(json.dumps(message), file=channel)

    def leave_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
    task = Task(
        lambda stage, done: send("report", stage, float(done)), partial(send, "notify"), partial(send, "show")
    )
    try:
        send("result", asdict(getattr(import_module(module), name)(*arguments, **options, task=task)))
    except RareflowError as error:
        send("error", str(error))


if __name__ == "__main__":
    serve()
