"""A one-folder install with the window and the command line. Build it with `make bundle`."""

import gc
import os
import re
import sys
from pathlib import Path

from PyInstaller import isolated
from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)

HERE = Path(SPECPATH)  # noqa: F821
sys.path.append(str(HERE))
from extras import write_extras, write_icon  # noqa: E402
from pruning import used_and_unused  # noqa: E402

# Triton compiles with the user's C compiler and Python's headers, which a bundle cannot count on.
UNUSED = ["triton", "tkinter", "networkx", "cryptography", "mypy", "pytest", "hypothesis", "pandas"]
UNUSED += ["_pytest", "readline"]  # the latter would bring a library under the GPL 3
UNUSED += [f"PySide6.Qt{name}" for name in ("Network", "Qml", "Quick", "Test", "UiTools", "Sql", "Xml")]
UNUSED += ["scapy"] * bool(os.environ.get("RAREFLOW_WITHOUT_SCAPY"))  # see notices.txt
UNUSED_FILES = re.compile(
    r"libcusolverMg|libnvrtc.*\.alt\.|libnvperf|^torch/(bin/(?!torch_shm)|test/|include/)|^nvidia/.*\.(a|h|bc)$"
    r"|^pyarrow/(include|src|tests)/|^PySide6/Qt/translations/"
)
# These read their own source: TorchScript and torch's configuration do, and numba's cache is keyed by it.
AS_SOURCE = ("rareflow", "torch_geometric", "torch_fidelity", "transformers", "diffusers")

gc.disable()  # the analysis only ever adds objects, which the collector would keep visiting
used, unused = isolated.call(used_and_unused)
analysis = Analysis(
    [str(HERE / "main.py")],
    hiddenimports=[*collect_submodules("rareflow"), "rareflow_resources", *used],
    datas=[
        *collect_data_files("rareflow_resources"),
        *collect_data_files("imblearn"),
        *collect_data_files("kernels"),
        *copy_metadata("rareflow", recursive=True),
        *copy_metadata("distributed", recursive=True),  # which it compares with the cluster's
    ],
    excludes=UNUSED + unused,
    binaries=collect_dynamic_libs("torchvision", search_patterns=["*.so", "*.pyd", "*.dll"]),
    module_collection_mode=dict.fromkeys(AS_SOURCE, "pyz+py"),
)
binaries, datas = (
    [each for each in files if not UNUSED_FILES.search(Path(each[0]).as_posix())]
    for files in (analysis.binaries, analysis.datas)
)
archive, icon = PYZ(analysis.pure), write_icon(Path(workpath))  # noqa: F821
programs = [EXE(archive, analysis.scripts, exclude_binaries=True, name="rareflow", icon=icon, upx=False)]
if os.name == "nt":  # there a program has either a console or none
    programs.append(
        EXE(
            archive,
            analysis.scripts,
            exclude_binaries=True,
            name="rareflow-window",
            icon=icon,
            console=False,
            upx=False,
        )
    )
folder = Path(COLLECT(*programs, binaries, datas, name="rareflow", upx=False).name)
write_extras(folder, [source for _, source, _ in (*analysis.pure, *binaries) if source])
