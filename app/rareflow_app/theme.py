"""Light and dark colours, and icons that follow them."""

from importlib import resources

import pyqtgraph as pg
from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QColor, QIcon, QPalette, QPixmap
from PySide6.QtWidgets import QApplication

THEMES = ("system", "light", "dark")
FILES = resources.files("rareflow_resources")
_Role = QPalette.ColorRole
_COLOURS = {  # light, and dark
    (_Role.Window, _Role.Button): ("#f0f1f3", "#2b2d31"),
    (_Role.Base, _Role.ToolTipBase): ("#ffffff", "#1c1e21"),
    (_Role.Text, _Role.WindowText, _Role.ButtonText, _Role.ToolTipText): ("#1b1d20", "#e6e7e9"),
    (_Role.PlaceholderText,): ("#6b7078", "#9a9fa7"),
    (_Role.Highlight, _Role.Accent): ("#0072b2", "#0072b2"),
    (_Role.HighlightedText,): ("#ffffff", "#ffffff"),
}


def chosen_theme() -> str:
    return str(QSettings().value("theme", THEMES[0]))


def apply_theme(theme: str) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    QSettings().setValue("theme", theme)
    dark = theme == "dark" or (
        theme != "light" and application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    )
    palette = QPalette(QColor(_COLOURS[_Role.Window, _Role.Button][dark]))
    for roles, colours in _COLOURS.items():
        for role in roles:
            palette.setColor(role, QColor(colours[dark]))
    for role in (_Role.Text, _Role.WindowText, _Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor("#8a8e95"))
    application.setPalette(palette)
    application.setStyleSheet(
        (FILES / "theme.qss").read_text(encoding="utf-8")
    )  # which restyles every widget
    pg.setConfigOptions(background=palette.base().color(), foreground=palette.text().color())


def icon(name: str) -> QIcon:
    picture, colour = QPixmap(), QApplication.palette().text().color().name()
    picture.loadFromData(
        (FILES / "icons" / f"{name}.svg").read_bytes().replace(b"currentColor", colour.encode())
    )
    return QIcon(picture)
