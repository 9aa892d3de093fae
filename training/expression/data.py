"""FER2013's faces (Goodfellow et al. 2013) with FER+'s votes (Barsoum et al. 2016), and FairFace
(Kärkkäinen and Joo 2021).
"""

import csv
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

SPLITS = ("Training", "PublicTest", "PrivateTest")
EXPRESSIONS = 8
# FER2013's folder names, in the order of FER+'s columns. It has no contempt.
FOLDERS = ("neutral", "happy", "surprise", "sad", "angry", "disgust", "fear")
# Of each group, the first photos are for fitting and the next for testing.
FAIRFACE_TUNING = range(1600)
FAIRFACE_TEST = range(1600, 3600)


class Photo(NamedTuple):
    path: Path
    group: str
    gender: str


def load(faces: Path, votes: Path) -> dict[str, np.ndarray]:
    """`faces` holds `<FER2013 label>/<row number>.jpg` at any depth. `votes` is fer2013new.csv."""
    files = {int(path.stem): path for path in faces.rglob("*.jpg")}
    with votes.open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    return {
        "faces": np.stack(
            [cv2.imread(str(files[row]), cv2.IMREAD_GRAYSCALE) for row in range(len(rows))]
        ),
        "votes": np.array([row[2:] for row in rows], np.float32),
        "split": np.array([SPLITS.index(row[0]) for row in rows]),
        "fer2013": np.array([FOLDERS.index(files[row].parent.name) for row in range(len(rows))]),
    }


def for_training(data: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Faces and their shares of the votes, without lone votes, as FER+'s makers count them."""
    votes = np.where(data["votes"] > 1, data["votes"], 0)[:, :EXPRESSIONS]
    kept = (data["split"] == 0) & (votes.sum(axis=1) >= 5)
    return data["faces"][kept], votes[kept] / votes[kept].sum(axis=1, keepdims=True)


def for_testing(data: dict[str, np.ndarray], split: str) -> tuple[np.ndarray, np.ndarray]:
    """Every face whose most-voted label is an expression, rather than "unknown" or "not a face"."""
    labels = data["votes"].argmax(axis=1)
    kept = (data["split"] == SPLITS.index(split)) & (labels < EXPRESSIONS)
    return data["faces"][kept], labels[kept]


def in_a_frame(grey: np.ndarray) -> np.ndarray:
    """A crop at 192 pixels in a 640x480 frame, for the product to find and cut out by itself."""
    face = cv2.resize(grey, (192, 192), interpolation=cv2.INTER_CUBIC)
    face = cv2.copyMakeBorder(face, 24, 24, 24, 24, cv2.BORDER_REPLICATE)
    frame = cv2.copyMakeBorder(face, 90, 150, 250, 150, cv2.BORDER_CONSTANT, value=110)
    return cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)


def fairface(folder: Path, part: range) -> list[Photo]:
    """That part of each group. `folder` holds the label file and `train/`."""
    pictures = next(folder.rglob("train")).parent
    counts = Counter()
    photos = []
    with (folder / "fairface_label_train.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if counts[row["race"]] in part:
                photos.append(Photo(pictures / row["file"], row["race"], row["gender"]))
            counts[row["race"]] += 1
    return photos
