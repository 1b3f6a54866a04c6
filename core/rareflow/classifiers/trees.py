"""Fitted trees as plain arrays, which can be stored without pickle and scored without scikit-learn."""

from typing import Any

import numpy as np

from rareflow.capture.compiled import kernel
from rareflow.features.ragged import Array
from rareflow.learning.method import Weights

_ARRAYS, _TYPES = ["roots", "nodes", "thresholds", "votes"], ["int64", "int32", "float64", "float32"]
_LEAF = -1
_BLOCK = 256  # rows that go through one tree before the next, so that both stay in cache


def tree_weights(forest: Any, classes: int) -> Weights:
    """A node is a feature, a left and a right node; a leaf is `_LEAF`, and a row of `votes`."""
    trees = [each.tree_ for each in forest.estimators_]
    sizes = np.array([tree.node_count for tree in trees])
    roots = np.cumsum(sizes) - sizes
    nodes = np.vstack([np.column_stack([t.feature, t.children_left, t.children_right]) for t in trees])
    leaves = nodes[:, 1] < 0
    nodes[:, 1:] += np.repeat(roots, sizes)[:, None]
    shares = np.vstack([tree.value[tree.children_left < 0, 0] for tree in trees]).astype(np.float32)
    _, first, rows = np.unique(shares.view(f"V{shares[0].nbytes}")[:, 0], True, True)
    votes = np.zeros((len(first), classes), np.float32)
    votes[:, forest.classes_] = shares[first]
    nodes[leaves, 0], nodes[leaves, 1:] = _LEAF, rows[:, None]
    thresholds = np.concatenate([tree.threshold for tree in trees])
    return {"roots": roots, "nodes": nodes.astype(np.int32), "thresholds": thresholds, "votes": votes}


def trees_are_sound(weights: Weights, features: int, classes: int) -> bool:
    """Whether every walk stays within the arrays and ends, as weights from a file must be shown to."""
    roots, nodes, thresholds, votes = (weights[name] for name in _ARRAYS)
    feature, children = nodes[:, :1], nodes[:, 1:]
    inner = (feature >= 0) & (feature < features) & (children > np.arange(len(nodes))[:, None])
    leaf = (feature == _LEAF) & (children >= 0) & (children < len(votes))
    return bool(
        [each.dtype.name for each in (roots, nodes, thresholds, votes)] == _TYPES
        and (roots.ndim, nodes.shape[1:]) == (1, (3,))
        and (thresholds.shape, votes.shape[1:]) == ((len(nodes),), (classes,))
        and np.all((inner & (children < len(nodes))) | leaf)
        and 0 <= roots.min() <= roots.max() < len(nodes)
    )


def tree_votes(weights: Weights, features: Array) -> Array:
    roots, nodes, thresholds, votes = (weights[name] for name in _ARRAYS)
    totals = np.zeros((len(features), votes.shape[1]))
    _vote(np.ascontiguousarray(features, np.float32), roots, nodes, thresholds, votes, totals)
    return totals / len(roots)


@kernel
def _vote(
    features: Array, roots: Array, nodes: Array, thresholds: Array, votes: Array, totals: Array
) -> None:
    for start in range(0, len(features), _BLOCK):
        for root in roots:
            for row in range(start, min(start + _BLOCK, len(features))):
                node = root
                while nodes[node, 0] != _LEAF:
                    node = nodes[node, 1 + (features[row, nodes[node, 0]] > thresholds[node])]
                for label in range(votes.shape[1]):
                    totals[row, label] += votes[nodes[node, 1], label]
