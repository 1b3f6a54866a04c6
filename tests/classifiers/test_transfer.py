from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from rareflow import Task
from rareflow.classifiers import CLASSIFIERS
from rareflow.classifiers.neural import Lesson, applied, class_probabilities
from rareflow.classifiers.transfer.mapping import fit_mapper, mmd
from rareflow.classifiers.transfer.model import Packets, Transfer, votes
from rareflow.classifiers.transfer.networks import LAYERS, Line, table_3
from rareflow.classifiers.transfer.probing import probe_losses, recommended_depth
from rareflow.evaluation.curves import curves
from rareflow.features.ragged import Ragged
from tests.generators.examples import examples

METHOD = CLASSIFIERS["da-transfer"]


def packets(count, floor=0, seed=0):
    """Noise, with a bright stretch whose place gives the class."""
    rows, labels = (
        np.random.default_rng(seed).integers(floor, floor + 30, (count, 1500)),
        np.arange(count) % 2,
    )
    rows[labels == 0, :100] += 120
    rows[labels == 1, 100:200] += 120
    return Lesson(rows.astype(np.uint8), labels)


def distance(first, second):
    return float(mmd(torch.tensor(first), torch.tensor(second)))


def test_the_network_is_that_of_table_3():
    with torch.device("meta"):
        layers = table_3(200, 0.05, 9)
    convolutions = [
        (m.out_channels, m.kernel_size[1], m.stride[1]) for m in layers.modules() if isinstance(m, nn.Conv2d)
    ]
    assert convolutions == [(200, 5, 1)] * 4 + [(200, 5, 2)]
    assert [m.out_features for m in layers.modules() if isinstance(m, nn.Linear)] == [200, 100, 50, 9]
    assert sum(isinstance(m, nn.MaxPool2d) for m in layers.modules()) == 3 and len(layers) == LAYERS + 1


def test_the_mapper_moves_the_target_to_the_source_and_keeps_its_classes():
    source, target, unseen = packets(128).rows, packets(128, 60, 1).rows, packets(64, 60, 2)
    mapped = applied(
        fit_mapper(source, target, METHOD.configure({"mapper_steps": 100}), 0, Task()).map, unseen.rows
    )
    assert abs(distance(source, packets(64, seed=3).rows)) < 0.1
    assert distance(source, mapped) < distance(source, unseen.rows) / 5
    assert ((mapped[:, :100].mean(axis=1) < mapped[:, 100:200].mean(axis=1)) == unseen.labels).all()


def test_the_probe_finds_the_layer_that_tells_the_projects_apart():
    """The sides differ only in their spread, which no dense layer sees until a ReLU has."""
    rng = np.random.default_rng(0)
    sides = [rng.normal(0, spread, (200, 1500)) for spread in (10, 20)]
    network = nn.Sequential(
        Line(), nn.Identity(), nn.Identity(), nn.ReLU(), *(nn.Identity() for _ in range(4))
    )
    losses = probe_losses(network, *sides, 0)
    assert min(losses[:3]) > 0.5 > 0.1 > max(losses[3:])
    assert recommended_depth(losses) == 3
    assert recommended_depth([0.1, 0.2, 0.3]) == 1


def test_tuning_starts_from_the_source_and_spares_the_frozen_layers():
    known, settings = packets(64), METHOD.configure({"width": 8, "least_steps": 25, "epochs": 1})
    source = replace(
        examples([[1]] * 32, [[1]] * 32), labels=known.labels, vectors=Ragged(known.rows, np.ones(64, int))
    )
    transfer, target = Transfer(source, settings, 0, Task()), packets(20, seed=1)
    tuned = transfer.tuned(3, 2, target._replace(labels=1 - target.labels), None, Task())
    pairs = zip(transfer._layers[:LAYERS], tuned.layers, strict=False)
    same = [
        all(map(torch.equal, ours.parameters(), theirs.parameters(), strict=True)) for ours, theirs in pairs
    ]
    assert same == [True] * 3 + [False] * 5
    assert (class_probabilities(tuned, known.rows, 2).argmax(axis=1) != known.labels).all()


def test_a_majority_outvotes_one_sure_packet_and_sureness_breaks_ties():
    chances = np.array([[0.51, 0.49], [0.51, 0.49], [0, 1], [0.6, 0.4], [0.1, 0.9]])
    result = votes(Ragged(chances, np.array([3, 2])))
    assert result.argmax(axis=1).tolist() == [0, 1] and result.sum(axis=1) == pytest.approx(1)


def test_smote_blends_packet_by_packet():
    rows = Packets(Ragged(np.repeat([[200], [100], [0]], 1500, 1).astype(np.uint8), np.array([2, 1])))
    assert rows.blend(np.array([0]), np.array([1]), np.array([0.25])).vectors.values[:, 0].tolist() == [
        150,
        75,
    ]


def test_curves_of_a_ranking_with_one_mistake():
    scores = np.array([0.9, 0.8, 0.7, 0.1])
    found = curves(np.column_stack([scores, 1 - scores]), np.array([0, 1, 0, 1]))
    assert (found.roc_area, found.average_precision) == pytest.approx((0.75, 5 / 6))
    assert found.true_positive_rate[[5, 15]].tolist() == [0.5, 1]
    assert found.precision[[5, 15]] == pytest.approx([1, 2 / 3])
