"""The generation wizard: which classes, then which method, and what it will take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QHeaderView,
    QRadioButton,
    QSizePolicy,
    QSpinBox,
    QStackedWidget,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
    QWizard,
    QWizardPage,
)

from rareflow.errors import RareflowError
from rareflow.generators import GENERATORS, IMAGES, default_generator
from rareflow.learning.method import MAX_SEED, PRESET, Value
from rareflow.workflows.estimating import Estimate, estimate, shortened
from rareflow.workflows.ordering import MAX_PER_CLASS, GenerationPlan
from rareflow_app.forms import SettingsForm
from rareflow_app.preferences import apart, device_box
from rareflow_app.widgets import column, row, scrolling, text
from rareflow_app.workers import Worker

_SOURCES = {"records": "TLS records", "packets": "packets, since a class has no TLS", "table": "rows"}


class _Wizard(QWizard):
    def __init__(self, parent: QWidget, plan: GenerationPlan, title: str) -> None:
        super().__init__(parent)
        self.classes = _ClassesPage(plan)
        self.addPage(self.classes)
        self.setWindowTitle(title)
        self.setWizardStyle(QWizard.WizardStyle.ClassicStyle)
        self.setOption(QWizard.WizardOption.NoBackButtonOnStartPage)
        self.setButtonText(QWizard.WizardButton.FinishButton, "Generate")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(700, 600)


class SamplingWizard(_Wizard):
    def __init__(self, parent: QWidget, plan: GenerationPlan) -> None:
        super().__init__(parent, plan, "Sample more")
        self.classes.explanation.setText(
            "The saved generator draws a new set, without training again. That set is then the one that is "
            "evaluated and exported."
        )


class GenerationWizard(_Wizard):
    def __init__(self, parent: QWidget, folder: Path, plan: GenerationPlan) -> None:
        super().__init__(parent, plan, "Generate sessions")
        self.method, self.cost = _MethodPage(plan), _CostPage(folder, self._asked)
        self.addPage(self.method)
        self.addPage(self.cost)
        self.finished.connect(self.cost.stop)

    @property
    def evaluates(self) -> bool:
        return self.method.evaluate.isChecked()

    def choices(self) -> dict[str, Any]:
        asked = self._asked()
        return asked | {"settings": asked["settings"] | self.cost.shortening}

    def _asked(self) -> dict[str, Any]:
        return {**self.classes.choices(), **self.method.choices()}


class _ClassesPage(QWizardPage):
    def __init__(self, plan: GenerationPlan) -> None:
        super().__init__()
        self._plan, self.tree = plan, QTreeWidget()
        self.setTitle("Which classes need more sessions?")
        self.tree.setAccessibleName("Classes")
        self.tree.setRootIsDecorated(False)
        self.tree.setHeaderLabels(["Class", "Training sessions", "Generated", "Afterwards"])
        rare = plan.rare
        self._items = [QTreeWidgetItem(self.tree, [name]) for name in plan.classes]
        for item, name in zip(self._items, plan.classes, strict=True):
            item.setCheckState(0, Qt.CheckState.Checked if name in rare else Qt.CheckState.Unchecked)
        self.top_up, self.fixed = QRadioButton("Top up to the largest class"), QRadioButton("Add to each:")
        self.top_up.setChecked(True)
        self.amount = QSpinBox(minimum=1, maximum=MAX_PER_CLASS, value=500)
        self.amount.setAccessibleName("Sessions per class")
        ticked = "The rare classes are ticked: they have" if rare else "Tick classes yourself: none has"
        source = _SOURCES[plan.view]
        self.explanation = text(
            f"{ticked} under half the training sessions of the largest. The generator learns from their "
            f"{source}. Validation and test sessions are set aside first. For training, a class of "
            "very few sessions may get up to three times the largest, if validation favours that."
        )
        self.setLayout(column(self.explanation, self.tree, row(self.top_up, self.fixed, self.amount, None)))
        self._update()
        for signal in (self.tree.itemChanged, self.top_up.toggled, self.amount.valueChanged):
            signal.connect(self._update)

    def choices(self) -> dict[str, Any]:
        ticked = [item.text(0) for item in self._items if item.checkState(0) == Qt.CheckState.Checked]
        return {"classes": ticked, "per_class": self.amount.value() if self.fixed.isChecked() else None}

    def isComplete(self) -> bool:
        return bool(self._plan.amounts(**self.choices()).any())

    def _update(self) -> None:
        self.amount.setEnabled(self.fixed.isChecked())
        self.tree.blockSignals(True)
        amounts = self._plan.amounts(**self.choices())
        for item, before, added in zip(self._items, self._plan.training, amounts, strict=True):
            for place, number in enumerate((before, added, before + added), 1):
                item.setText(place, f"{number:,}")
                item.setTextAlignment(place, Qt.AlignmentFlag.AlignRight)
        self.tree.blockSignals(False)
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.completeChanged.emit()


class _MethodPage(QWizardPage):
    def __init__(self, plan: GenerationPlan) -> None:
        super().__init__()
        self.setTitle("How should they be made?")
        self.choice, self._summary, self.forms = QComboBox(), text(), QStackedWidget()
        self.purpose, self.preset = QComboBox(), QComboBox()
        self.purpose.addItem("Training: varied sessions that teach a detector most", "training")
        self.purpose.addItem("Realism: sessions that look most like the real ones", "realism")
        self.seed = QSpinBox(maximum=MAX_SEED)
        self.evaluate, self.advanced = (
            QCheckBox("Then find out whether they help"),
            QCheckBox("Advanced settings"),
        )
        self.evaluate.setChecked(True)
        for method in GENERATORS.values():
            if plan.captured or plan.view in method.views:
                self.choice.addItem(method.name)
                self.forms.addWidget(SettingsForm(method))
        self.choice.setCurrentText(default_generator(plan.view))
        scroll = scrolling(self.forms)
        scroll.hide()
        self._rows = QFormLayout()
        for title, field in (
            ("Method", self.choice),
            ("Purpose", self.purpose),
            ("Preset", self.preset),
            ("Seed", self.seed),
        ):
            self._rows.addRow(title, field)
        layout = column(self._rows, self._summary, self.evaluate, self.advanced, scroll, grow=scroll)
        layout.addStretch()
        self.setLayout(layout)
        self.choice.currentIndexChanged.connect(self._update)
        self.preset.currentTextChanged.connect(lambda preset: self._form.reset(preset))
        self.advanced.toggled.connect(scroll.setVisible)
        self._update()

    @property
    def _form(self) -> SettingsForm:
        form = self.forms.currentWidget()
        assert isinstance(form, SettingsForm)
        return form

    @property
    def _makes_images(self) -> bool:
        return GENERATORS[self.choice.currentText()].output == IMAGES

    def choices(self) -> dict[str, Any]:
        return {
            "purpose": self.purpose.currentData(),
            "method": self.choice.currentText(),
            "seed": self.seed.value(),
            "settings": self._form.values(),
        }

    def _update(self) -> None:
        method = GENERATORS[self.choice.currentText()]
        presets = [each for each in method.settings if each.name == PRESET]
        self._summary.setText(" ".join([method.summary, *(f"{each.help}." for each in presets)]))
        self.forms.setCurrentIndex(self.choice.currentIndex())
        for form in self.forms.findChildren(SettingsForm):  # so that only this one's height counts
            form.setSizePolicy(
                QSizePolicy.Policy.Preferred,
                QSizePolicy.Policy.Preferred if form is self._form else QSizePolicy.Policy.Ignored,
            )
        self.preset.clear()
        self.preset.addItems([str(name) for each in presets for name in each.choices])
        self._rows.setRowVisible(self.preset, bool(presets))
        self._rows.setRowVisible(self.purpose, not self._makes_images)
        self.setFinalPage(not self._makes_images)  # those can take days, so their estimate must be seen


class _CostPage(QWizardPage):
    def __init__(self, folder: Path, choices: Callable[[], dict[str, Any]]) -> None:
        super().__init__()
        self.setTitle("What will it take?")
        self._folder, self._choices, self._worker = folder, choices, Worker(self)
        self._estimate: Estimate | None = None
        self.shortening: dict[str, Value] = {}
        self.figures, self.outcome, self._fits = text(), text(), False
        self.device = device_box()
        self.budget = QDoubleSpinBox(decimals=1, maximum=100_000, suffix=" minutes")
        self.budget.setSpecialValueText("No limit")
        rows = QFormLayout()
        rows.addRow("Device", self.device)
        rows.addRow("Time budget", self.budget)
        advice = text(
            "You can stop at any time, or close the window. The Generated tab then offers to resume."
        )
        self.setLayout(column(rows, self.figures, self.outcome, advice, None))
        self._worker.failed.connect(self.figures.setText)
        self.device.currentIndexChanged.connect(self.initializePage)
        self.budget.valueChanged.connect(self._fit)

    def initializePage(self) -> None:
        self._estimate = None
        self.figures.setText("Timing a few steps…")
        self._worker.run(apart(estimate, self._folder, **self._choices()), self._show)
        self._fit()

    def cleanupPage(self) -> None:
        self.stop()
        self.shortening = {}

    def stop(self) -> None:
        self._worker.shut_down()

    def isComplete(self) -> bool:
        return self._fits

    def _show(self, result: dict[str, Any]) -> None:
        self._estimate = Estimate(**result)
        self.figures.setText("\n".join(self._estimate.lines()))
        self._fit()

    def _fit(self) -> None:
        self.shortening, self._fits, outcome = {}, bool(self._estimate), ""
        try:
            if self._estimate and self.budget.value():
                self.shortening = self._estimate.within(self.budget.value())
                outcome = shortened(self.shortening) or "That fits the budget."
        except RareflowError as error:
            self._fits, outcome = False, str(error)
        self.outcome.setText(outcome)
        self.completeChanged.emit()
