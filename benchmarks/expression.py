"""The expression check on public data: python -m benchmarks.expression --help"""

import argparse
import re
import statistics
from collections import Counter, defaultdict
from dataclasses import asdict
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.speed import seconds
from faceauth.evaluation.morphs import paired
from faceauth.expressions import trainable
from faceauth.expressions.analyst import Analyst
from faceauth.expressions.heads import Heads, logits_of
from faceauth.expressions.labels import LABELS, UNCERTAIN, label_of, named
from faceauth.expressions.reader import find_face
from faceauth.expressions.readings import Follower, Reading
from faceauth.expressions.smiles import smile_in
from faceauth.inference.networks import Runtime
from faceauth.matching.engine import Engine
from faceauth.vision.retouch import PORTRAIT_SIDE, Portrait, masked
from faceauth.vision.sources import frames_of
from support import assets
from support.datasets import is_tuning
from training.expression import data

FOLDS = 10
CK_NAME = re.compile(r"S\d{3}_\d{3}_\d{8}")
# Frames of LivePortrait's clips, round the smiles of benchmarks/gestures.toml.
SMILES = (("d0", (0, 78)), ("d19", (70, 112)), ("d19", (144, 190)), ("d19", (220, 250)))
JAFFE_LABELS = {
    "NE": "neutral",
    "HA": "happiness",
    "SU": "surprise",
    "SA": "sadness",
    "AN": "anger",
    "DI": "disgust",
    "FE": "fear",
}
PHASES = ("onset", "apex", "offset")
MASK_COLOURS = ((222, 196, 150), (240, 240, 240), (30, 30, 30), (90, 130, 80))


def framed(path: Path) -> np.ndarray:
    return data.in_a_frame(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))


def said(readings: list) -> np.ndarray:
    """The labels as a caller gets them, so `uncertain` and a face that is not found are misses."""
    return np.array(
        [
            label_of(named(each.probabilities)) if isinstance(each, Reading) else ""
            for each in readings
        ]
    )


def print_recalls(title: str, answers: np.ndarray, labels: np.ndarray) -> None:
    recalls = {}
    parts = []
    for label in LABELS:
        if len(own := answers[labels == label]):
            recalls[label] = np.mean(own == label)
            parts.append(f"{label} {np.sum(own == label)}/{len(own)}")
    mean = statistics.fmean(recall for label, recall in recalls.items() if label != "neutral")
    print(f"{title}: accuracy {np.mean(answers == labels):.1%} of {len(labels)}")
    print(f"  mean recall without neutral {mean:.1%};", ", ".join(parts))


def fer(analyst: Analyst, faces: Path, votes: Path) -> None:
    everything = data.load(faces, votes)
    counted = np.where(everything["votes"] > 1, everything["votes"], 0)
    winners = everything["votes"].argmax(axis=1)
    has_majority = (winners < len(LABELS)) & (counted.max(axis=1) > counted.sum(axis=1) / 2)
    kept = has_majority & (everything["split"] == data.SPLITS.index("PrivateTest"))
    crops = everything["faces"][kept]
    labels = np.array(LABELS)[winners[kept]]

    appearances = [analyst.reader.read_crop(each) for each in crops]
    logits = logits_of(Heads.shipped().everyday, np.stack([each.features for each in appearances]))
    likeliest = np.array(LABELS)[logits.argmax(axis=1)]
    print_recalls("FER+ private test, its own crops, the everyday head alone", likeliest, labels)
    print(f"  taken for masked: {np.mean([each.masked for each in appearances]):.1%}")

    readings = [analyst.read(data.in_a_frame(each)) for each in crops]
    found = np.array([isinstance(each, Reading) for each in readings])
    readings = [each for each in readings if isinstance(each, Reading)]
    likeliest = np.array([LABELS[each.probabilities.argmax()] for each in readings])
    print_recalls(f"In whole frames, {1 - found.mean():.1%} not found", likeliest, labels[found])
    print_recalls("The same, with `uncertain` as a miss", said(readings), labels[found])


def speed(analyst: Analyst) -> None:
    face = find_face(analyst.engine.detector, assets.portrait())
    parts = {
        "Crops, mask check and network": partial(analyst.reader.read, face),
        "The same with the mesh, the heads and the movements": partial(analyst.read_face, face),
    }
    for title, call in parts.items():
        median = statistics.median(seconds(call) for _ in range(300))
        print(f"{title}: {median * 1000:.2f} ms")


def ck_frames(folder: Path) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    paths = [
        path
        for path in sorted(folder.glob("*/*.png"))
        if CK_NAME.fullmatch(path.stem) and path.parent.name != "err"
    ]
    labels = np.array([path.parent.name.replace("happy", "happiness") for path in paths])
    people = np.array([path.stem[:4] for path in paths])
    return [framed(path) for path in paths], labels, people


def ck(analyst: Analyst, folder: Path) -> None:
    frames, labels, people = ck_frames(folder)
    readings = [analyst.read(each) for each in frames]
    held_out = np.array([not is_tuning(person) for person in people])
    answers = said(readings)
    print_recalls(f"{folder.name}, one still, held out", answers[held_out], labels[held_out])
    print_recalls("The tuning half", answers[~held_out], labels[~held_out])
    resting = [
        (people[at], readings[at]) for at in np.flatnonzero(held_out & (labels == "neutral"))
    ]
    again = [
        later.against(earlier)
        for (person, earlier), (next_person, later) in pairwise(resting)
        if person == next_person
    ]
    if again:
        stays = np.sum(said(again) == "neutral")
        print(f"  neutral against the rest of another take: {stays}/{len(again)}")


def jaffe(analyst: Analyst, folder: Path) -> None:
    """Names are like KA.AN1.39.jpg. Each person's first neutral photo is their rest."""
    paths = sorted(folder.glob("??.???.*"))
    labels = np.array([JAFFE_LABELS[path.name[3:5]] for path in paths])
    print_recalls("JAFFE, one still", said([analyst.read(path) for path in paths]), labels)
    resting = {path.name[:2]: path for path in paths if path.name[3:6] == "NE1"}
    others = np.array([path not in resting.values() for path in paths])
    clips = [[resting[path.name[:2]], path] for path in np.array(paths)[others]]
    episodes = [analyst.follow(clip, 1) for clip in clips]
    peaks = [each.readings[each.peak] for each in episodes]
    print_recalls("With the rest known", said(peaks), labels[others])


def sitting_still(analyst: Analyst, folder: Path) -> None:
    """Replay-Attack's live clips, of people who wait before a camera, labelled as `watch` would."""
    shown = Counter()
    for clip in sorted(folder.glob("*__real__*")):
        follower = Follower()
        readings = map(analyst.read, sorted(clip.glob("*.jpg")))
        shown.update(follower.see(each) for each in readings if isinstance(each, Reading))
    print(f"Labels of {shown.total()} frames of people who sit still:", dict(shown.most_common()))


def drawn_masks(analyst: Analyst, folder: Path) -> None:
    frames, labels, people = ck_frames(folder)
    six = np.flatnonzero(~np.isin(labels, ["neutral", "contempt"]))
    readings = []
    for at in six:
        face = find_face(analyst.engine.detector, frames[at]).face
        readings.append(
            analyst.read(masked(frames[at], face, MASK_COLOURS[at % len(MASK_COLOURS)]))
        )
    found = np.array([isinstance(each, Reading) for each in readings])
    weights = {"network": 0, "exemplars": 1, "fused": trainable.EXEMPLAR_WEIGHT}
    counts = Counter()
    for train, test in GroupKFold(FOLDS).split(six, groups=people[six]):
        train = train[found[train]]
        fitted = trainable.ExemplarClassifier(
            [readings[at] for at in train], labels[six][train].tolist()
        )
        for at in test[found[test]]:
            for name, weight in weights.items():
                shares = fitted.probabilities(readings[at], weight)
                counts[name] += max(shares, key=shares.get) == labels[six][at]
    seen = np.mean([isinstance(each, Reading) and each.masked for each in readings])
    print(
        f"{folder.name}, masked, six classes, {len(six)} faces:",
        {name: f"{count / len(six):.1%}" for name, count in counts.items()},
        f"mask seen in {seen:.1%}",
    )


def groups(analyst: Analyst, folder: Path) -> None:
    """FairFace has no expression labels, so this shows how often each is said, not who is right."""
    readings = defaultdict(list)
    for photo in data.fairface(folder, data.FAIRFACE_TEST):
        if isinstance(reading := analyst.read(photo.path), Reading):
            readings[photo.group].append(reading)
            readings[photo.gender].append(reading)
    print("FairFace, held out, in percent:", *LABELS, UNCERTAIN, "masked")
    for group, own in sorted(readings.items()):
        answers = said(own)
        rates = [np.mean(answers == label) for label in (*LABELS, UNCERTAIN)]
        rates.append(np.mean([each.masked for each in own]))
        print(f"| {group} | {len(own)} |", " | ".join(f"{100 * rate:.1f}" for rate in rates), "|")
    for group, own in sorted(readings.items()):
        print_movements(group, own)


def print_movements(title: str, readings: list[Reading]) -> None:
    rows = [asdict(each.movements) for each in readings if each.movements]
    means = {name: round(statistics.fmean(row[name] for row in rows), 2) for name in rows[0]}
    print(f"  mean movements, {title}: {means}")


def real_masks(analyst: Analyst, folder: Path) -> None:
    seen = defaultdict(list)
    for line in filter(str.strip, (folder / "mfr2_labels.txt").read_text().splitlines()):
        name, number, kind = map(str.strip, line.split(","))
        if is_tuning(name):
            continue
        if isinstance(
            reading := analyst.read(folder / name / f"{name}_{int(number):04}.png"), Reading
        ):
            seen["bare" if kind == "no-mask" else "masked"].append(reading.masked)
    print(
        "MFR2's held-out half, taken for masked:",
        {kind: f"{sum(each)} of {len(each)}" for kind, each in seen.items()},
    )


def sequences(analyst: Analyst, folder: Path) -> None:
    """Each pair is given as a clip, so the product must tell the rest from the peak by itself."""
    pairs = [pair for pair in paired(folder) if CK_NAME.fullmatch(pair[2].stem)]
    episodes = [analyst.follow([framed(rest), framed(peak)], 1) for _, rest, peak in pairs]
    labels = np.array([label for label, _, _ in pairs])
    people = [peak.stem[:4] for _, _, peak in pairs]
    held_out = np.array([not is_tuning(person) for person in people])
    peaks = np.array([each.readings[each.peak] for each in episodes])
    print_recalls("With the rest known, held out", said(peaks[held_out]), labels[held_out])
    print_recalls("The tuning half", said(peaks[~held_out]), labels[~held_out])
    for label in LABELS[1:]:
        print_movements(label, peaks[held_out & (labels == label)])

    sequence_classifier(episodes, labels, people)


def sequence_classifier(episodes: list, labels: np.ndarray, people: list[str]) -> None:
    weights = {"movements and features": 0, "change of look": 1, "fused": trainable.LOOK_WEIGHT}
    right = Counter()
    for train, test in GroupKFold(FOLDS).split(labels, groups=people):
        fitted = trainable.SequenceClassifier(
            [episodes[at] for at in train], labels[train].tolist()
        )
        for at in test:
            for name, weight in weights.items():
                shares = fitted.probabilities(episodes[at], weight)
                right[name] += max(shares, key=shares.get) == labels[at]
    for name, count in right.items():
        print(f"Sequence classifier, {name}: {count} of {len(labels)}, {count / len(labels):.1%}")


def asymmetries(analyst: Analyst, folder: Path) -> None:
    """Real smiles, made lopsided by holding one half of the picture at rest."""
    for name, span in SMILES:
        faces = (
            find_face(analyst.engine.detector, frame)
            for frame in islice(frames_of(next(folder.rglob(f"{name}.mp4"))), *span)
        )
        portraits = [Portrait.of(each) for each in faces]
        clips = {"as filmed": [each.pixels for each in portraits]}
        rest = portraits[analyst.follow(clips["as filmed"], 30).rest]
        left = np.clip((PORTRAIT_SIDE / 2 + 8 - np.arange(PORTRAIT_SIDE)) / 16, 0, 1)[:, None]
        clips["left held"] = [
            (left * rest.pixels + (1 - left) * each.pixels).astype(np.uint8) for each in portraits
        ]
        clips["right held"] = [
            (left * each.pixels + (1 - left) * rest.pixels).astype(np.uint8) for each in portraits
        ]
        clips["left held, in a mirror"] = [each[:, ::-1] for each in clips["left held"]]
        found = {kind: smile_in(analyst.follow(frames, 30)) for kind, frames in clips.items()}
        print(
            f"{name} {span}, asymmetry:",
            {kind: smile and round(smile.asymmetry, 2) for kind, smile in found.items()},
            found["as filmed"] and found["as filmed"].timing,
        )


def uva_nemo(folder: Path) -> None:
    """The two tables' rows cannot be matched up, so the scores fused are those of each one's phases."""
    for region in ("lip", "eye"):
        table = np.genfromtxt(
            folder / region / f"{region}_total/{region}_total_features_merged.csv",
            delimiter=",",
            names=True,
        )
        parts = [
            np.nan_to_num([table[name] for name in table.dtype.names if name.startswith(phase)]).T
            for phase in PHASES
        ]
        labels = table["class"]
        cohorts = table["gender"] * 1000 + table["age"]
        right = Counter()
        for train, test in GroupKFold(FOLDS).split(labels, groups=cohorts):
            members = [make_pipeline(StandardScaler(), SVC()) for _ in parts]
            fusion = trainable.fused(
                members, [part[train] for part in parts], labels[train], cohorts[train]
            )
            for name, member, part in zip(PHASES, members, parts, strict=True):
                right[name] += (
                    member.fit(part[train], labels[train]).predict(part[test]) == labels[test]
                ).sum()
            right["fused"] += (fusion.predict(np.hstack(parts)[test]) == labels[test]).sum()
        print(
            f"UvA-NEMO, {region}, {len(labels)} smiles:",
            {name: f"{count / len(labels):.1%}" for name, count in right.items()},
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fer", type=Path, nargs=2, metavar=("FACES", "VOTES"))
    parser.add_argument(
        "--ck",
        type=Path,
        nargs="+",
        default=[],
        help="folders with a subfolder for each expression",
    )
    parser.add_argument("--masks", action="store_true", help="also draw masks on those faces")
    parser.add_argument("--jaffe", type=Path)
    parser.add_argument("--replay-attack", type=Path, help="its test split, a folder for each clip")
    parser.add_argument("--fairface", type=Path)
    parser.add_argument("--mfr2", type=Path)
    parser.add_argument("--uva-nemo", type=Path, help="the folder of its lip and eye tables")
    parser.add_argument("--clips", type=Path, help="LivePortrait's assets/examples")
    arguments = parser.parse_args()
    reading = Analyst(Engine(Runtime(assets.model_dir(), assets.CACHE / "graphs")))
    speed(reading)
    if arguments.fairface:
        groups(reading, arguments.fairface)
    if arguments.fer:
        fer(reading, *arguments.fer)
    for each in arguments.ck:
        ck(reading, each)
        if arguments.masks:
            drawn_masks(reading, each)
        if (each / "neutral").is_dir():
            sequences(reading, each)
    if arguments.jaffe:
        jaffe(reading, arguments.jaffe)
    if arguments.replay_attack:
        sitting_still(reading, arguments.replay_attack)
    if arguments.mfr2:
        real_masks(reading, arguments.mfr2)
    if arguments.clips:
        asymmetries(reading, arguments.clips)
    if arguments.uva_nemo:
        uva_nemo(arguments.uva_nemo)
