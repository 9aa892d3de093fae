"""Fits the small network that reads damage of any kind from an embedding.

It learns to push down the highest scores among the strangers of a sitting, at the least cost to a
face that is compared with itself. It has some 20,000 weights for 108,000 faces.
"""

import math

import numpy as np
import torch
from torch import nn

from training.cohort.corpus import FACES_PER_SITTING, Corpus

HIDDEN_UNITS = 128
KINDS = 32
STEPS = 8000
SITTINGS_AT_ONCE = 48
CLEAN_AT_ONCE = 384
MIN_FACES_SEEN = 4
# Strangers' scores cost e-fold more for each `SOFTNESS` up to the limit, and in proportion beyond.
LIMIT = 0.3
SOFTNESS = 0.04
CLEAN_COST = 0.3
SPOILT_COST = 0.05
# With the full costs from the start, every output would die before it had learned anything.
STEPS_TO_FULL_COST = 300
# It keeps the network from learning any one face.
NOISE = 0.04

_INPUT_GAIN = math.sqrt(128)
_OUTPUT_GAIN = 0.5


def fit(corpus: Corpus, stretch: np.ndarray) -> dict[str, np.ndarray]:
    """`stretch` is that of each spoilt face, from its crowding."""
    torch.manual_seed(0)
    hidden = nn.Linear(128, HIDDEN_UNITS)
    output = nn.Linear(HIDDEN_UNITS, KINDS)
    network = nn.Sequential(hidden, nn.ReLU(), output, nn.ReLU())
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=STEPS)
    members = torch.tensor(_members(corpus))
    spoilt = torch.tensor(corpus.spoilt)
    stretches = torch.tensor(stretch, dtype=torch.float32)
    clean = torch.tensor(corpus.unspoilt)

    def damage(vectors: torch.Tensor) -> torch.Tensor:
        return _OUTPUT_GAIN * network(_INPUT_GAIN * (vectors + NOISE * torch.randn_like(vectors)))

    for step in range(STEPS):
        rows = members[torch.randint(len(members), (SITTINGS_AT_ONCE,))]
        present = rows >= 0
        pairs = (present[:, :, None] & present[:, None]).triu(1)
        found = damage(spoilt[rows])
        distances = (1 - _products(spoilt[rows])) * _products(stretches[rows])
        scores = 1 - distances * (1 + _products(found))
        risk = nn.functional.softplus((scores[pairs] - LIMIT) / SOFTNESS).mean()
        imagined = damage(clean[torch.randint(len(clean), (CLEAN_AT_ONCE,))])
        cost = CLEAN_COST * imagined.square().sum(dim=1).mean()
        cost += SPOILT_COST * found[present].square().sum(dim=1).log1p().mean()
        optimiser.zero_grad()
        (risk + min(1, step / STEPS_TO_FULL_COST) * cost).backward()
        optimiser.step()
        schedule.step()
    return {
        "hidden": hidden.weight.detach().numpy() * _INPUT_GAIN,
        "hidden_bias": hidden.bias.detach().numpy(),
        "output": output.weight.detach().numpy() * _OUTPUT_GAIN,
        "output_bias": output.bias.detach().numpy() * _OUTPUT_GAIN,
    }


def _products(rows: torch.Tensor) -> torch.Tensor:
    return rows @ rows.mT


def _members(corpus: Corpus) -> np.ndarray:
    """The rows of each sitting, filled up with -1."""
    sittings = (np.flatnonzero(corpus.sittings == each) for each in np.unique(corpus.sittings))
    return np.array(
        [
            np.pad(rows, (0, FACES_PER_SITTING - len(rows)), constant_values=-1)
            for rows in sittings
            if len(rows) >= MIN_FACES_SEEN
        ]
    )
