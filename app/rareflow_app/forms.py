"""A form that is built from a method's settings."""

from typing import Any

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from rareflow.learning.method import PRESET, Method, Setting, Value, listed
from rareflow_app.widgets import button, column, row, text


class SettingsForm(QWidget):
    """The preset has no field here: it is picked where everyone sees it, and fills the others."""

    def __init__(self, method: Method[Any]) -> None:
        super().__init__()
        self._method = method
        self.fields = {each.name: _field(each) for each in method.settings if each.name != PRESET}
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        for each in method.settings:
            if each.name in self.fields:
                form.addRow(each.help, self.fields[each.name])
        if any(each.several or each.project for each in method.settings):
            form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
        self.reset(None)

    def reset(self, preset: str | None) -> None:
        self._preset: dict[str, Value] = {PRESET: preset} if preset else {}
        settings = self._method.configure(self._preset)
        for name, field in self.fields.items():
            field.setValue(getattr(settings, name))

    def values(self) -> dict[str, Value]:
        return self._preset | {name: field.value() for name, field in self.fields.items()}


class _Switch(QCheckBox):
    def value(self) -> bool:
        return self.isChecked()

    def setValue(self, value: bool) -> None:
        self.setChecked(value)


class _Choice(QComboBox):
    def __init__(self, choices: tuple[Value, ...]) -> None:
        super().__init__()
        self._choices = sorted(choices)
        self.addItems(list(map(str, self._choices)))

    def value(self) -> Value:
        return self._choices[self.currentIndex()]

    def setValue(self, value: Value) -> None:
        self.setCurrentIndex(self._choices.index(value))


class _Several(QWidget):
    def __init__(self, choices: tuple[Value, ...]) -> None:
        super().__init__()
        self.boxes, grid = {str(each): QCheckBox(str(each)) for each in choices}, QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for index, box in enumerate(self.boxes.values()):
            grid.addWidget(box, *divmod(index, 3))

    def value(self) -> str:
        return ",".join(name for name, box in self.boxes.items() if box.isChecked())

    def setValue(self, value: str) -> None:
        for name, box in self.boxes.items():
            box.setChecked(name in listed(value))


class _Project(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.path = QLineEdit(placeholderText="None", clearButtonEnabled=True)
        self.path.setAccessibleName("The other project's folder")
        layout = row(self.path, button("Pick…", self._pick))
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def value(self) -> str:
        return self.path.text().strip()

    def setValue(self, value: str) -> None:
        self.path.setText(value or self.value())  # a preset leaves it alone

    def _pick(self) -> None:
        self.setValue(QFileDialog.getExistingDirectory(self, "Pick the other project", self.value()))


def _field(setting: Setting) -> Any:
    if setting.project:
        return _Project()
    if setting.several:
        return _Several(setting.choices)
    if setting.choices:
        return _Switch() if isinstance(setting.default, bool) else _Choice(setting.choices)
    field: Any = QSpinBox() if isinstance(setting.default, int) else QDoubleSpinBox(decimals=5)
    field.setRange(setting.low, setting.high)
    field.setStepType(QSpinBox.StepType.AdaptiveDecimalStepType)
    return field


class SettingsDialog(QDialog):
    """Keeps its values between showings, and changes take effect at once."""

    def __init__(self, parent: QWidget, method: Method[Any]) -> None:
        super().__init__(parent)
        self.form, self.preset = SettingsForm(method), QComboBox()
        self.preset.setAccessibleName("Preset")
        self.preset.currentTextChanged.connect(self.form.reset)
        self.preset.addItems(
            [str(name) for each in method.settings if each.name == PRESET for name in each.choices]
        )
        self.setLayout(
            column(text(method.summary), self.preset, self.form, row(None, button("Close", self.accept)))
        )
        self.preset.setVisible(bool(method.presets))
        self.setWindowTitle(f"Settings of {method.name}")
