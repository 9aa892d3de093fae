"""Fits the three heads on the network's features."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from faceauth.expressions.heads import Heads, size_and_direction
from faceauth.expressions.labels import by_label
from training.expression.posed import Examples, Labelled

# Soft labels left the network's own head too slow to say neutral, and too quick to say sadness.
OFFSETS = by_label(neutral=0.45, sadness=-0.15)
# How much of FER+'s class imbalance, in logs, `posed` is given back. Less finds more posed anger and
# fear. At this share they cost about a point of accuracy on FER+'s public test.
PRIOR_SHARE = 0.4

POSED_DECAY = 0.02
CHANGE_DECAY = 0.01
MAX_STEPS = 300
NEVER = -50


def fit(last_layer: np.ndarray, fer: Labelled, examples: Examples) -> Heads:
    """`last_layer` is the network's own head, which `everyday` keeps."""
    everyday = last_layer.copy()
    everyday[-1] += OFFSETS
    spread = examples.features.std(axis=0)
    heads = {
        "everyday": everyday,
        "posed": _posed(fer, examples, spread),
        "change": _change(fer, examples, spread),
        "spread": spread,
    }
    return Heads(**{name: np.float32(values) for name, values in heads.items()})


def _posed(fer: Labelled, examples: Examples, spread: np.ndarray) -> np.ndarray:
    mean = examples.features.mean(axis=0)
    head = regression((examples.features - mean) / spread, examples.weights, POSED_DECAY)
    head[:-1] /= spread[:, None]
    head[-1] -= mean @ head[:-1]
    prior = np.log(fer.counts @ fer.shares)
    head[-1] += PRIOR_SHARE * (prior - prior.mean())
    return head


def _change(fer: Labelled, examples: Examples, spread: np.ndarray) -> np.ndarray:
    """FER+ has no two photos of one person, so the mean neutral face stands in for each one's rest."""
    resting = (fer.shares[:, 0] > 0.7) & (abs(fer.faces.yaw) < 15)
    rest = fer.faces.features[resting].mean(axis=0)
    _, directions = size_and_direction((examples.features - rest) / spread)
    # A nearly neutral face's direction is mostly that of its owner's looks, so it counts for little.
    weights = examples.weights[:, 1:]
    expressive = weights.sum(axis=1) / (examples.weights.sum(axis=1) + 1e-12)
    weights = weights * expressive[:, None] ** 2
    head = regression(directions, weights / weights.sum(axis=0), CHANGE_DECAY)
    neutral = np.append(np.zeros(len(spread)), NEVER)
    return np.column_stack([neutral, head])


def regression(inputs: np.ndarray, weights: np.ndarray, decay: float) -> np.ndarray:
    """Softmax regression on soft labels. The result has a row for each input, then the bias."""
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    weights = weights / weights.sum()
    totals = weights.sum(axis=1, keepdims=True)
    shape = (inputs.shape[1], weights.shape[1])

    def loss_and_gradient(values):
        head = values.reshape(shape)
        decayed = np.vstack([head[:-1], np.zeros(shape[1])])
        logs = log_softmax(inputs @ head, axis=1)
        loss = decay / 2 * np.sum(decayed**2) - np.sum(weights * logs)
        gradient = inputs.T @ (totals * np.exp(logs) - weights) + decay * decayed
        return loss, gradient.ravel()

    start = np.zeros(shape).ravel()
    options = {"maxiter": MAX_STEPS}
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    return best.x.reshape(shape)
