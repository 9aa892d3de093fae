"""Made faceauth/matching/spare_axis.npy: python -m training.spare_axis FAIRFACE OUTPUT

It is the direction in which the embeddings of FairFace (Kärkkäinen and Joo 2021, CC BY 4.0) vary
least. Stored templates depend on the shipped file, so this writes another, to check it by.
"""

import argparse
from pathlib import Path

import numpy as np

from faceauth.matching.metrics import unit_rows
from faceauth.results import Unusable
from faceauth.vision.capture import capture
from support.datasets import default_engine, fairface_photos

PHOTOS = 6000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fairface", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    engine = default_engine()
    paths = list(fairface_photos(arguments.fairface, "train"))[:PHOTOS]
    captures = (capture(engine.detector, path) for path in paths)
    crops = (each.aligned for each in captures if not isinstance(each, Unusable))
    units = unit_rows(np.vstack([engine.matcher.outputs([crop]) for crop in crops]))
    axis = np.linalg.eigh(units.T @ units).eigenvectors[:, 0]
    np.save(arguments.output, axis * np.sign(axis.sum()))


if __name__ == "__main__":
    main()
