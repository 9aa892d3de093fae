"""Changes the `everyday` head, so that FairFace's groups are called sad or angry more equally often.

The change is confined to the few directions in which the groups' mean features differ. With all 160
free, it fits the sample's noise.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from faceauth.expressions.heads import Heads, logits_of
from faceauth.expressions.labels import LABELS
from faceauth.expressions.movements import Proportions
from faceauth.expressions.readings import frontality, still_logits
from training.expression.faces import Faces

# How much a squared relative gap weighs against the mean square change of the label's logit.
# More narrows the gaps little further, and costs accuracy on FER+.
WEIGHTS = {"sadness": 15, "anger": 3}
# A face counts as given a label by a sigmoid of its lead, this steep.
STEEPNESS = 2.5


def evened(heads: Heads, faces: Faces, groups: np.ndarray, others: np.ndarray) -> Heads:
    """`others` are the features of more faces, whose logits should change as little."""
    frontal = map(frontality, faces.yaw, faces.pitch)
    everyday = logits_of(heads.everyday, faces.features)
    posed = logits_of(heads.posed, faces.features)
    proportions = map(Proportions._make, faces.measures)
    logits = np.array(list(map(still_logits, everyday, posed, proportions, frontal)))
    members = np.unique(groups)[:, None] == groups
    at_stake = [LABELS.index(label) for label in ("neutral", *WEIGHTS)]
    relevance = softmax(logits, axis=1)[:, at_stake].sum(axis=1)
    directions = _group_directions(faces.features, members * relevance, others)
    effects = logits_of(directions, faces.features)
    changed = heads.everyday.copy()
    for label, weight in WEIGHTS.items():
        column = LABELS.index(label)
        lead = logits[:, column] - np.delete(logits, column, axis=1).max(axis=1)
        changed[:, column] += directions @ _amounts(lead, effects, members, weight)
    return replace(heads, everyday=changed)


def _group_directions(features: np.ndarray, weights: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A head whose outputs span the groups' differences and a constant. Each has a mean square of 1."""
    everything = np.vstack([features, others])
    mean = everything.mean(axis=0)
    covariance = np.cov(everything.T)
    covariance += 1e-3 * np.diag(covariance.diagonal())
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    centres = (weights / weights.sum(axis=1, keepdims=True)) @ features
    axes, _ = np.linalg.qr(((centres[1:] - centres[0]) @ whitening).T)
    slopes = whitening @ axes
    constant = np.append(np.zeros(len(mean)), 1)
    return np.column_stack([np.vstack([slopes, -mean @ slopes]), constant])


def _amounts(lead: np.ndarray, effects: np.ndarray, members: np.ndarray, weight: float):
    """How much of each direction brings every group's rate nearest to the mean rate before."""
    averaging = members / members.sum(axis=1, keepdims=True)

    def rates(amounts):
        return averaging @ expit(STEEPNESS * (lead + effects @ amounts))

    start = np.zeros(effects.shape[1])
    target = rates(start).mean()

    def loss(amounts):
        return weight * np.mean((rates(amounts) / target - 1) ** 2) + amounts @ amounts

    return minimize(loss, start).x
