"""Where work runs."""

from annotationlib import Format
from collections.abc import Callable
from inspect import signature
from typing import Any

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QLineEdit, QWidget

from rareflow.workflows.isolated import run_isolated
from rareflow_app.widgets import button, column, row, text
from rareflow_app.workers import Work

_CLUSTER = (
    "With a Dask scheduler's address, imports, sampling and evaluations send their data to its workers. Use "
    "only a cluster that you trust."
)


def apart(workflow: Callable[..., Any], *arguments: Any, **options: Any) -> Work:
    """A workflow as work for a child process, on the preferred device and cluster."""
    settings = QSettings()
    if "cluster" in signature(workflow, annotation_format=Format.STRING).parameters:
        options["cluster"] = settings.value("cluster", "", str) or None
    gpu = bool(settings.value("gpu", True, bool))
    return lambda task: run_isolated(workflow, *arguments, task=task, gpu=gpu, **options)


def device_box() -> QComboBox:
    box = QComboBox()
    box.addItems(["The GPU, if there is one", "The CPU"])
    box.setCurrentIndex(not QSettings().value("gpu", True, bool))
    box.currentIndexChanged.connect(lambda index: QSettings().setValue("gpu", not index))
    return box


class PreferencesDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.cluster, rows = (
            QLineEdit(str(QSettings().value("cluster", "")), placeholderText="None: all work runs here"),
            QFormLayout(),
        )
        self.cluster.textChanged.connect(lambda address: QSettings().setValue("cluster", address.strip()))
        rows.addRow("Device", device_box())
        rows.addRow("Cluster", self.cluster)
        self.setLayout(column(rows, text(_CLUSTER), row(None, button("Close", self.accept))))
        self.setWindowTitle("Preferences")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(480, 0)
