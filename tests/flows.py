"""Small flow tables for tests."""

import csv

import numpy as np

HEADER = [
    *("Flow ID", "Src IP", "Dst Port", "Timestamp", "Proto", "Flow Duration", "Packets", "Bytes/s"),
    *("Length Min", "Length Mean", "Length Max", "Idle", "Window", "Urgent", "Label"),
]
FEATURES = HEADER[4:-1]
TINY_TABDDPM = {"epochs": 2, "sampling_steps": 3}


def flows(label, count, seed=0, scale=1):
    """Heavy tails, a spike at zero, a category and a constant. `scale` moves the lengths."""
    rng, rows = np.random.default_rng(seed), []
    for number in range(count):
        lengths = np.rint(scale * rng.lognormal(4, 0.3, rng.integers(2, 30)))
        duration = int(rng.lognormal(10, 2)) + 1
        rows.append(
            [
                *(f"{label}-{seed}-{number}", f"10.0.{seed}.{number % 250}", int(rng.choice([80, 443]))),
                *(f"2024-03-01 09:{number % 60:02}:00", str(rng.choice(["tcp", "udp", "-"])), duration),
                *(len(lengths), round(float(lengths.sum() / duration), 6), int(lengths.min())),
                *(round(float(lengths.mean()), 4), int(lengths.max())),
                *(int(rng.random() < 0.3) * int(rng.lognormal(8, 2)), 1000 * scale, 0, label),
            ]
        )
    return rows


def mixed(rare="rare"):
    return flows("common", 300) + flows("other", 200, 1, 20) + flows(rare, 40, 2, 4)


def write(path, rows, header=HEADER, **style):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **{"lineterminator": "\n", **style}).writerows([header, *rows] if header else rows)
    return path


def changed(rows, column, values):
    """With `values`, by row number, in one column."""
    place = HEADER.index(column)
    return [[*row[:place], values.get(n, row[place]), *row[place + 1 :]] for n, row in enumerate(rows)]
