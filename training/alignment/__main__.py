"""Makes faceauth/vision/points.onnx: python -m training.alignment FAIRFACE

The photos are FairFace's (Kärkkäinen and Joo 2021, CC BY 4.0), model-labelled by the face mesh.
No label of a group is read. It needs PyTorch, and about 25 minutes of one core.
"""

import argparse
from pathlib import Path

import numpy as np

from faceauth.vision.points import NETWORK_FILE
from support.datasets import default_engine, fairface_photos
from training.alignment import labels, network

PHOTOS = 24_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fairface", type=Path)
    paths = list(fairface_photos(parser.parse_args().fairface, "train"))[:PHOTOS]
    photos, points = zip(*labels.examples(default_engine(), paths), strict=True)
    NETWORK_FILE.write_bytes(network.graph_of(network.fit(np.array(photos), np.array(points))))


if __name__ == "__main__":
    main()
