"""docs/commands.md is the commands' own help. To rewrite it: `python -m tests.cli.test_reference`."""

from pathlib import Path

from typer.testing import CliRunner

from rareflow.cli import COMMANDS, app

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
INTRODUCTION = """# Commands

`rareflow` opens the window, and `rareflow PROJECT` opens it on a project. The commands print data to stdout,
and progress and messages to stderr. A failure is one line with its cause, and a non-zero exit status.
"""


def reference():
    helps = (
        CliRunner().invoke(app, [name, "--help"], prog_name="rareflow", terminal_width=100).output
        for name in COMMANDS
    )
    return INTRODUCTION + "".join(
        f"\n## {name}\n\n```text\n{text}```\n" for name, text in zip(COMMANDS, helps, strict=True)
    )


def test_the_page_names_every_option():
    assert {word for word in reference().split() if word.startswith("--")} <= set(PAGE.read_text().split())


if __name__ == "__main__":
    PAGE.write_text(reference())
