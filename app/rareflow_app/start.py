"""The first screen."""

from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QListWidget, QWidget

from rareflow.project.store import is_project
from rareflow_app.commands import Commands
from rareflow_app.widgets import button, column, pane, row, text

_RECENT = 8


def recent_projects() -> list[Path]:
    saved = QSettings().value("recent", [], list)
    assert isinstance(saved, list)
    return [Path(each) for each in saved if is_project(each)]


def remember_project(folder: Path) -> None:
    others = [each for each in recent_projects() if each != folder]
    QSettings().setValue("recent", [str(each) for each in [folder, *others][:_RECENT]])


class StartPage(QWidget):
    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self.demo = button("Try the demo", commands.open_demo)
        self.recent, self._recent_heading = QListWidget(), text("Recent projects", "heading")
        self.recent.setAccessibleName("Recent projects")
        self.recent.setMaximumHeight(170)
        for signal in (self.recent.itemClicked, self.recent.itemActivated):
            signal.connect(lambda item: commands.open(Path(item.text())))
        choices = (
            button("Import a folder…", commands.choose_folder, "primary"),
            button("Import files…", commands.choose_files),
            button("New project…", commands.new_project),
            button("Open a project…", commands.choose_project),
            self.demo,
        )
        lines = (
            text("Rareflow", "title"),
            text(
                "Generate more of your rare traffic, and see on real traffic whether the detector improved."
            ),
            text("\nDrop a folder of captures, or flow tables, here", "headline"),
            text(
                "Captures need a sub-folder for each class, and tables a label column. No file is changed.\n"
            ),
        )
        for line in lines:
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        content = pane(column(*lines, row(None, *choices, None), text(), self._recent_heading, self.recent))
        content.setFixedWidth(760)
        self.setLayout(column(None, row(None, content, None), None))

    def refresh(self) -> None:
        self.recent.clear()
        self.recent.addItems([str(each) for each in recent_projects()])
        for widget in (self.recent, self._recent_heading):
            widget.setVisible(self.recent.count() > 0)
