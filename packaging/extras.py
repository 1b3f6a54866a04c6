"""What lies beside the bundle's program: its icon, its desktop entry and the third-party notices."""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata, resources
from pathlib import Path

from PySide6.QtGui import QImage

HERE = Path(__file__).parent
_ICON = Path(str(resources.files("rareflow_resources") / "icon.svg"))
_LICENCES = ("LICEN", "COPYING", "NOTICE", "AUTHORS")
_RULE = "=" * 100


def write_icon(folder: Path) -> str | None:
    """Only Windows keeps an icon in the program."""
    if os.name != "nt":
        return None
    QImage(str(_ICON)).scaled(256, 256).save(str(folder / "rareflow.ico"))
    return str(folder / "rareflow.ico")


def write_extras(folder: Path, sources: list[str]) -> None:
    """`sources` are the files that went into the bundle."""
    if os.name != "nt":
        shutil.copy(_ICON, folder / "rareflow.svg")
        for name in ("rareflow.desktop", "add-to-menu"):
            shutil.copy(HERE / name, folder)
    notices = [(HERE / "notices.txt").read_text(encoding="utf-8"), *_notices(set(map(Path, sources)))]
    (folder / "THIRD-PARTY-NOTICES.txt").write_text(f"\n{_RULE}\n".join(notices), encoding="utf-8")


def _notices(sources: set[Path]) -> Iterator[str]:
    for package in sorted(metadata.distributions(), key=lambda each: each.name.lower()):
        files = [Path(str(each.locate())) for each in package.files or ()]
        if package.name.lower() == "pyinstaller" or sources.intersection(files):
            about = package.metadata.json
            terms = about.get("license_expression") or about.get("license") or "see below"
            texts = (
                each
                for each in files
                if each.name.upper().startswith(_LICENCES) and each.suffix not in (".py", ".pyc")
            )
            yield "\n\n".join([f"{package.name} {package.version}", f"Licence: {terms}", *map(_text, texts)])
    home = sys.base_prefix if os.name == "nt" else sysconfig.get_path("stdlib")
    yield f"Python\n\n{_text(Path(home, 'LICENSE.txt'))}"
    yield from _system_notices(
        [each for each in sources if each.parts[1:2] in (("lib",), ("usr",)) and ".so" in each.name]
    )


def _system_notices(libraries: list[Path]) -> Iterator[str]:
    """Of the libraries that came from the system. Only Debian's layout is known here."""
    if not libraries:
        return
    yield "Libraries of the system that built this bundle\n\n" + "\n".join(
        sorted(each.name for each in libraries)
    )
    if shutil.which("dpkg-query"):
        search = ["dpkg-query", "--search", *(f"*/{each.name}" for each in libraries)]
        lines = subprocess.run(search, capture_output=True, text=True, check=False).stdout.splitlines()
        for name in sorted({line.partition(":")[0] for line in lines}):
            if (terms := Path("/usr/share/doc", name, "copyright")).exists():
                yield f"{name}\n\n{_text(terms)}"
        # Those files only point to these texts, and Qt's wheels come without the LGPL.
        common = sorted(Path("/usr/share/common-licenses").iterdir())
        yield from (f"{each.name}\n\n{_text(each)}" for each in common if not each.is_symlink())


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
