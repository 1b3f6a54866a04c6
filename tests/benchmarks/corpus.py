"""What the rare-class and realism benchmarks share: a corpus, cut into a project and held-out captures."""

import argparse
import tempfile
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rareflow
from rareflow.capture.source import open_source
from rareflow.features.sequences import Examples
from rareflow.project.examples import load_examples, usable_sessions
from rareflow.project.split import capture_groups, split_sessions
from rareflow.project.store import open_project
from rareflow.project.table import load_table
from tests.building import pcap

HELD_OUT = 0.3


class Trial(NamedTuple):
    seed: int
    project: Path
    held_out_captures: list[str]
    held_out: Examples


def examples_of(project, part=None):
    with open_project(project) as opened:
        table = load_table(opened)
        return load_examples(
            opened, table, "records", split_sessions(table, usable_sessions(table, "records")), part
        )


def trials(corpus, seeds, starved=slice(0), kept=10):
    """For each seed, a project without 30% of each class's captures. `starved` classes keep few sessions."""
    with tempfile.TemporaryDirectory() as name:
        whole = Path(name) / "whole"
        rareflow.import_captures(whole, corpus)
        table = rareflow.overview(whole).table
        tls = usable_sessions(table, "records")
        groups = capture_groups(table, tls)
        for seed in seeds:
            rng, folder = np.random.default_rng(seed), Path(name) / str(seed)
            out = np.zeros(len(groups), bool)
            for label in range(len(table.classes)):
                own = np.unique(groups[table.capture_of[table.labels == label]])
                out |= np.isin(groups, rng.permutation(own)[: round(HELD_OUT * len(own))])
            for label, title in enumerate(table.classes):
                own = [index for index, each in enumerate(table.captures) if each.label == title]
                paths = [table.captures[index].path for index in own if not out[index]]
                if title in table.classes[starved]:
                    available = tls[(table.labels[tls] == label) & ~out[table.capture_of[tls]]]
                    paths = _extract(
                        whole, table, rng.permutation(available)[:kept], folder / f"only-{label}"
                    )
                rareflow.import_captures(folder / "project", paths, label=title)
                rareflow.import_captures(
                    folder / "held-out", [table.captures[i].path for i in own if out[i]], label=title
                )
            held_out = [table.captures[index].path for index in np.flatnonzero(out)]
            yield Trial(seed, folder / "project", held_out, examples_of(folder / "held-out"))


def _extract(project, table, ids, folder):
    """Captures that hold these sessions and nothing else, one for each capture that they came from."""
    folder.mkdir(parents=True)
    packets = defaultdict(list)
    for detail in (rareflow.session_detail(project, id, table) for id in ids):
        packets[detail.capture.path].append(detail.packets)
    for number, (path, parts) in enumerate(packets.items()):
        rows, data = np.sort(np.concatenate(parts), order="frame_offset"), open_source(Path(path)).data
        frames = [
            data[start : start + size] for start, size in rows[["frame_offset", "frame_bytes"]].tolist()
        ]
        (folder / f"{number}.pcap").write_bytes(
            pcap(frames, int(rows["link"][0]), times=rows["time"].tolist())
        )
    return folder


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpora", type=Path, nargs="+", help="folders with a sub-folder for each class")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    return parser


def print_table(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
