"""The demo project."""

from importlib import resources
from pathlib import Path

from platformdirs import user_data_path

from rareflow.project.store import AnyPath
from rareflow.task import Task
from rareflow.workflows.importing import ImportSummary, import_captures

DEMO_NOTE = "This is the demo: scripted traffic, whose scores say nothing about real networks."


def demo_captures() -> Path:
    return Path(str(resources.files("rareflow_resources") / "demo"))


def demo_folder() -> Path:
    return user_data_path("rareflow") / "Demo"


def import_demo(project: AnyPath, *, task: Task | None = None) -> ImportSummary:
    """Import the bundled demo: real TLS, but between scripted clients and servers."""
    return import_captures(project, demo_captures(), task=task)
