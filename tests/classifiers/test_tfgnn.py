from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch

import rareflow
from rareflow.classifiers import CLASSIFIERS
from rareflow.classifiers.tfgnn import GraphNetwork, chain
from rareflow.features.paintings import Paintings
from rareflow.generators.base import Samples
from tests.building import downloads, uploads
from tests.generators.examples import examples

RNG = Random(0)
REAL = examples([downloads(RNG) for _ in range(30)], [uploads(RNG) for _ in range(30)])
ALIKE = examples([[200, -90]] * 30, [[200, -90]] * 30)


def accuracy(real, training, test):
    entry = CLASSIFIERS["tfgnn"]
    classifier = entry.load()(2, entry.configure({"least_steps": 25, "width": 16}), 0)
    classifier.prepare(real)
    classifier.fit(classifier.inputs(training.take(np.arange(0, 60, 2))), training.labels[::2])
    held_out = test.take(np.arange(1, 60, 2))
    return np.mean(classifier.probabilities(classifier.inputs(held_out)).argmax(axis=1) == held_out.labels)


def test_each_graph_is_a_directed_chain_of_its_own():
    convolution, nodes = GraphNetwork(2, 8).rounds[0], torch.zeros(2, 256, 8)
    quiet = convolution(nodes, chain(nodes.device))
    nodes[0, [7, 255]] = 1
    changed = (convolution(nodes, chain(nodes.device)) != quiet).any(dim=2)
    assert changed.nonzero().tolist() == [[0, 7], [0, 8], [0, 255]]


def test_the_order_of_the_nodes_matters():
    network, nodes = GraphNetwork(2, 8), torch.randn(1, 256, 512)
    assert not torch.allclose(
        *(network.logits(each, torch.zeros(1, 5)) for each in (nodes, nodes.flip(1))), atol=1e-4
    )


def test_it_learns_from_the_sessions_of_a_generator_without_images():
    samples = Samples(REAL.steps, REAL.labels)
    assert accuracy(REAL, samples, samples) == 1


def test_it_learns_from_the_statistics_alone():
    real = replace(ALIKE, statistics=ALIKE.statistics * (1 + ALIKE.labels[:, None]))
    assert accuracy(real, real, real) == 1


@pytest.mark.parametrize("kind", [0, 1])
def test_it_reads_generated_images_and_not_their_decoded_sessions(kind):
    images = np.float32([[rareflow.gasf([200, -90]), np.zeros((256, 256))]] * 2)
    images[1, kind, 40] += 0.5
    made = Paintings(ALIKE.steps, ALIKE.labels, ALIKE.statistics, images, ALIKE.labels)
    assert accuracy(REAL, made, made) == 1
