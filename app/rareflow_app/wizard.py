"""The generation wizard: which classes, then which method."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QHeaderView,
    QRadioButton,
    QSpinBox,
    QStackedWidget,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
    QWizard,
    QWizardPage,
)

from rareflow.generators import DEFAULT_GENERATOR, GENERATORS
from rareflow.learning.method import MAX_SEED, Setting
from rareflow.workflows.generating import MAX_PER_CLASS, GenerationPlan
from rareflow_app.widgets import column, row, text


class GenerationWizard(QWizard):
    def __init__(self, parent: QWidget, plan: GenerationPlan) -> None:
        super().__init__(parent)
        self.classes, self.method = _ClassesPage(plan), _MethodPage()
        self.addPage(self.classes)
        self.addPage(self.method)
        self.setWindowTitle("Generate sessions")
        self.setWizardStyle(QWizard.WizardStyle.ClassicStyle)
        self.setButtonText(QWizard.WizardButton.FinishButton, "Generate")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(700, 560)

    @property
    def evaluates(self) -> bool:
        return self.method.evaluate.isChecked()

    def choices(self) -> dict[str, Any]:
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
        source = "TLS records" if plan.view == "records" else "packets, since a class has no TLS"
        explanation = text(
            f"{ticked} under half the training sessions of the largest. The generator learns from their "
            f"{source}. Validation and test sessions are set aside first. For training, a class of "
            "very few sessions may get up to three times the largest, if validation favours that."
        )
        self.setLayout(column(explanation, self.tree, row(self.top_up, self.fixed, self.amount, None)))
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
    def __init__(self) -> None:
        super().__init__()
        self.setTitle("How should they be made?")
        self.choice, self._summary, self.forms = QComboBox(), text(), QStackedWidget()
        self.purpose = QComboBox()
        self.purpose.addItem("Training: varied sessions that teach a detector most", "training")
        self.purpose.addItem("Realism: sessions that look most like the real ones", "realism")
        self.seed = QSpinBox(maximum=MAX_SEED)
        self.evaluate, self.advanced = (
            QCheckBox("Then find out whether they help"),
            QCheckBox("Advanced settings"),
        )
        self.evaluate.setChecked(True)
        for method in GENERATORS.values():
            self.choice.addItem(method.name)
            self.forms.addWidget(SettingsForm(method.settings))
        self.choice.currentIndexChanged.connect(self._update)
        self.choice.setCurrentText(DEFAULT_GENERATOR)
        self.advanced.toggled.connect(self.forms.setVisible)
        self.forms.hide()
        form = QFormLayout()
        form.addRow("Purpose", self.purpose)
        form.addRow("Method", self.choice)
        form.addRow("Seed", self.seed)
        self.setLayout(column(form, self._summary, self.evaluate, self.advanced, self.forms, None))
        self._update()

    def choices(self) -> dict[str, Any]:
        form = self.forms.currentWidget()
        assert isinstance(form, SettingsForm)
        return {
            "purpose": self.purpose.currentData(),
            "method": self.choice.currentText(),
            "seed": self.seed.value(),
            "settings": form.values(),
        }

    def _update(self) -> None:
        self._summary.setText(GENERATORS[self.choice.currentText()].summary)
        self.forms.setCurrentIndex(self.choice.currentIndex())


class SettingsForm(QWidget):
    def __init__(self, settings: list[Setting]) -> None:
        super().__init__()
        self.fields: dict[str, Any] = {}
        form = QFormLayout(self)
        for name, default, explanation, low, high in settings:
            field: Any = QSpinBox() if isinstance(default, int) else QDoubleSpinBox(decimals=5)
            field.setRange(low, high)
            field.setValue(default)
            field.setStepType(QSpinBox.StepType.AdaptiveDecimalStepType)
            form.addRow(explanation, field)
            self.fields[name] = field

    def values(self) -> dict[str, float]:
        return {name: field.value() for name, field in self.fields.items()}
