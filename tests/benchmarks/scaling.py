"""Time and private memory of each feature, as projects and sessions grow. Linux only."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import rareflow
from rareflow.classifiers import CLASSIFIERS
from rareflow.workflows.reporting import as_options
from tests.benchmarks.corpus import print_table
from tests.benchmarks.importing import RAREFLOW, run
from tests.building import write_class

WORKFLOWS = {"import": rareflow.import_files, "detect": rareflow.detect_to_file}
TRAINED_ONCE = ("tfgnn", "robust", "cnn", "maldist")  # an evaluation would train each six times
BRIEFLY = {"training_steps": 50, "per_class": 32}  # for images, so that what grows with the project shows


def write_captures(folder, sessions, records, seed=0):
    """Lengths are random, which is the worst case for realism. A tenth of the sessions are rare."""
    for name, count, largest in (("common", sessions // 44, 400), ("rare", -(-sessions // 440), 300)):

        def shape(rng, largest=largest):
            return [200, *(rng.choice([1, -1, -1]) * rng.randrange(20, largest) for _ in range(records - 1))]

        write_class(folder / name, count, shape, sessions=40 if name == "common" else 33, seed=seed)
    return folder


def main_jobs(folder, captures):
    """Each job is a title, a command, its arguments and its options."""
    project, realism = folder / "project", {"purpose": "realism", "per_class": 500}
    yield "import", "import", [project, captures], {}
    yield "generate, for training", "generate", [project], {}
    yield "evaluate", "evaluate", [project], {}
    yield "report", "report", [project, folder / "out.html"], {}
    yield "generate 1,000, for realism", "generate", [project], realism
    yield "sample 10,000 more", "sample", [project], {"per_class": 5000}
    yield "export those to .pcapng", "export", [project, folder / "out.pcapng"], {}
    yield "export those to .parquet", "export", [project, folder / "out.parquet"], {}
    yield "train", "train", [project, folder / "detector"], {}
    yield "detect", "detect", [folder / "detector", captures], {"output": folder / "out.csv"}


def method_jobs(folder, captures):
    project, other = folder / "project", {"other": folder / "other"}
    rareflow.import_captures(project, captures)
    rareflow.import_captures(other["other"], write_captures(folder / "elsewhere", 1100, 20, seed=1))
    for name in ("tabddpm", "transformer", "markov"):
        yield (
            f"generate with {name}",
            "generate",
            [project],
            {"method": name} | ({} if name == "tabddpm" else {"view": "packets"}),
        )
    for name, each in CLASSIFIERS.items():
        options = {"classifier": name} | (other if each.needs_other else {})
        if name in TRAINED_ONCE:
            yield f"agreement with {name}", "experiment", [project, "agreement"], options
        else:
            yield f"evaluate with {name}", "evaluate", [project], options
    for name in (
        "repeats",
        "sweep",
        "holdout",
        "agreement",
        "robustness",
        "likeness",
        "pretraining",
        "transfer",
    ):
        options = {"transfer": other, "holdout": {"by": "client"}}.get(name, {})
        yield f"experiment {name}", "experiment", [project, name], options
    for name in ("wgan-gp", "netshare", "netdiffus", "tcdm"):
        yield f"generate with {name}", "generate", [project], {"method": name} | BRIEFLY
    for name, options in {"fid": {}, "methods": {}, "ablation": {"per_class": 32}}.items():
        yield f"experiment {name}", "experiment", [project, name], options


def by_command(command, arguments, options):
    return "{:.1f} s, {:.0f} MB".format(*run([RAREFLOW, command, *arguments, *as_options(options)]))


def by_api(command, arguments, options):
    started = time.perf_counter()
    (WORKFLOWS.get(command) or getattr(rareflow, command))(*arguments, **options)
    return f"{time.perf_counter() - started:.1f} s"


def in_a_window():
    """Through the job queue, until the window has loaded and shows the outcome."""
    from PySide6.QtWidgets import QApplication

    from rareflow_app.preferences import apart
    from rareflow_app.window import MainWindow, set_up
    from tests.benchmarks.window import Watch, keep_settings_in

    keep_settings_in(tempfile.mkdtemp())
    set_up(QApplication([]))
    watch = Watch(MainWindow())
    watch.window.show()

    def by_window(command, arguments, options):
        workflow, state, done = WORKFLOWS.get(command) or getattr(rareflow, command), watch.window.state, []
        work = (
            (lambda _: workflow(*arguments))
            if command == "report"
            else apart(workflow, *arguments, **options)
        )
        seconds = watch.run(
            command,
            lambda: state.start(command, work, done.append),
            lambda: command == "detect" or state.load(arguments[0]),
        )
        assert done, watch.window.banner.message.text()
        return f"{seconds:.1f} s"

    return by_window


def detect_beside_import(scratch, detector, capture):
    rounds = [
        (
            run([RAREFLOW, "import", scratch / f"project-{turn}", capture])[0],
            run([RAREFLOW, "detect", detector, capture, "--json"])[0],
        )
        for turn in range(5)
    ]
    importing, detecting = map(statistics.median, zip(*rounds, strict=True))
    print(f"import {importing:.2f} s, detect {detecting:.2f} s: {importing / detecting:.2f} of the speed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=1100)
    parser.add_argument("--records", type=int, default=20, help="in each session")
    parser.add_argument("--through", choices=["command", "api", "window"], default="command")
    parser.add_argument(
        "--methods", nargs="*", metavar="WORD", help="time the other methods instead, or those so named"
    )
    parser.add_argument(
        "--detect", nargs=2, metavar=("DETECTOR", "CAPTURE"), help="time only detect, beside import"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.detect:
            return detect_beside_import(Path(name), *options.detect)
        captures = write_captures(Path(name, "in"), options.sessions, options.records)
        timed = (
            in_a_window()
            if options.through == "window"
            else {"command": by_command, "api": by_api}[options.through]
        )
        jobs = (main_jobs if options.methods is None else method_jobs)(Path(name), captures)
        wanted = (
            job for job in jobs if not options.methods or job[0].split()[-1] in (*options.methods, "markov")
        )
        print_table(["Job", options.through], ([title, timed(*job)] for title, *job in wanted))


if __name__ == "__main__":
    main()
