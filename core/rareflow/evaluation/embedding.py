"""A t-SNE map of real and generated sessions."""

import numpy as np
from sklearn.manifold import TSNE

from rareflow.evaluation.results import Embedding
from rareflow.features.outlines import outlines
from rareflow.features.ragged import Array
from rareflow.features.sequences import Examples, Sessions, some_of

_POINTS = 900
_PERPLEXITY = 30


def embed(real: Examples, added: Sessions, seed: int) -> Embedding | None:
    """Some real sessions of every class, and some generated ones of each class that has any."""
    wanted = [(side, int(label)) for side in (real, added) for label in np.unique(side.labels)]
    chosen = [some_of(side, label, max(_POINTS // len(wanted), 1)) for side, label in wanted]
    points, known = np.vstack([outlines(each.steps) for each in chosen]), outlines(real.steps)
    points /= np.where(known.std(axis=0) > 0, known.std(axis=0), 1)
    if not (places := t_sne(points, seed)):
        return None
    x, y = map(list, zip(*places, strict=True))
    labels = np.concatenate([each.labels for each in chosen]).tolist()
    generated = np.repeat([side is added for side, _ in wanted], [len(each.labels) for each in chosen])
    return Embedding(x, y, labels, generated.tolist())


def t_sne(points: Array, seed: int) -> list[list[float]]:
    """An x and a y for each point, or nothing if they are all alike."""
    if min(points.shape) < 2 or not points.std(axis=0).any():
        return []
    tsne = TSNE(perplexity=min(_PERPLEXITY, (len(points) - 1) / 3), max_iter=500, random_state=seed)
    return list(tsne.fit_transform(points).astype(float).round(2).tolist())
