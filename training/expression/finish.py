"""Makes the shipped expression.onnx and heads.npz from the exported network, without PyTorch.

python -m training.expression.finish WORK/expression.onnx FACES fer2013new.csv FAIRFACE
"""

import argparse
from pathlib import Path

import numpy as np

from faceauth.expressions.heads import HEADS
from faceauth.expressions.labels import LABELS
from faceauth.expressions.reader import MODELS, Reader
from faceauth.inference.networks import Runtime
from faceauth.matching.engine import Engine
from support import assets
from training.expression import data, fitting, integers, parity, posed
from training.expression.faces import Faces

CALIBRATION_STEP = 100
# Of ten votes, this many must be for an expression, rather than "unknown" or "not a face".
MIN_VOTES = 7
# Of the faces that FER+ calls neutral, happy or surprised, one in this many is read.
COMMON_STEP = 3


def labelled(fer: dict[str, np.ndarray], engine: Engine, reader: Reader) -> posed.Labelled:
    """FER+'s training faces, each found in a frame and cut out as the product would."""
    votes = fer["votes"][:, : data.EXPRESSIONS]
    counts = np.where(fer["votes"].argmax(axis=1) < LABELS.index("sadness"), COMMON_STEP, 1)
    sampled = np.arange(len(votes)) % counts == 0
    rows = np.flatnonzero((fer["split"] == 0) & (votes.sum(axis=1) >= MIN_VOTES) & sampled)
    faces = Faces.seen_in(map(data.in_a_frame, fer["faces"][rows]), engine, reader)
    rows = rows[faces.rows]
    shares = votes[rows] / votes[rows].sum(axis=1, keepdims=True)
    return posed.Labelled(faces, shares, fer["fer2013"][rows], counts[rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("exported", "faces", "votes", "fairface"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    everything = data.load(arguments.faces, arguments.votes)
    network = integers.widened(arguments.exported)
    crops, _ = data.for_training(everything)
    integers.write(network, crops[::CALIBRATION_STEP], MODELS / "expression.onnx")

    engine = Engine(Runtime(assets.model_dir(), assets.CACHE / "graphs", threads=1))
    reader = Reader(1)
    fer = labelled(everything, engine, reader)
    heads = fitting.fit(integers.last_layer(network), fer, posed.examples(fer, reader))

    photos = data.fairface(arguments.fairface, data.FAIRFACE_TUNING)
    faces = Faces.seen_in((photo.path for photo in photos), engine, reader)
    groups = np.array([photos[row].group for row in faces.rows])
    np.savez(HEADS, **vars(parity.evened(heads, faces, groups, fer.faces.features)))


if __name__ == "__main__":
    main()
