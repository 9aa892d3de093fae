"""Finds the direction in which each listed kind of damage moves a face."""

from collections import defaultdict

import numpy as np

from training.cohort.corpus import LISTED, MIN_FACES, Corpus

# How far a direction leans towards those in which clean faces vary little.
WHITENING = 0.6
# One that moves faces by little more than they differ anyway would only cost the right people.
MIN_MOVE = 1.5


def fit(corpus: Corpus) -> dict[str, np.ndarray]:
    """The directions are scaled so that clean faces spread by 1 along each."""
    moves = corpus.spoilt - corpus.clean[corpus.sources]
    moves -= moves[corpus.is_ordinary].mean(axis=0)
    levels_by_kind = defaultdict(list)
    for place, (name, level) in enumerate(LISTED):
        levels_by_kind[_kind_of(name, level)].append(place)
    by_kind = (moves[np.isin(corpus.levels, own)] for own in levels_by_kind.values())
    shifts = np.array([own.mean(axis=0) for own in by_kind if len(own) >= MIN_FACES])
    clean = corpus.unspoilt
    variances, axes = np.linalg.eigh(np.cov(clean.T))
    directions = shifts @ (axes * variances**-WHITENING) @ axes.T
    directions /= (clean @ directions.T).std(axis=0)[:, None]
    visibility = (directions * shifts).sum(axis=1)
    kept = visibility > MIN_MOVE
    # A kind weighs more the more alike it makes strangers, and the less of it shows.
    weights = (np.square(shifts).sum(axis=1) / visibility)[kept]
    return {
        "damages": directions[kept],
        "clean_levels": directions[kept] @ clean.mean(axis=0),
        "damage_weights": weights / np.sqrt(np.square(weights).mean()),
    }


def _kind_of(name: str, level: float) -> str:
    """Too little and too much of these move a face in different directions."""
    neutral = 1 if name in ("light", "stretch") else 0
    return f"less {name}" if level < neutral else name
