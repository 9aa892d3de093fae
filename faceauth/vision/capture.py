"""From an image to the one face that it presents, or to the reason why it presents none."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

import cv2
import numpy as np

from faceauth.results import Flaw, Reason, Unusable
from faceauth.vision.align import align, roll
from faceauth.vision.decode import ImageInput, Picture, Pixels, decode
from faceauth.vision.detect import CROWD_SIDE, FaceFinder, updated
from faceauth.vision.geometry import Face, Similarity
from faceauth.vision.quality import MAX_DOUBT, MIN_CONFIDENCE, Quality, measure

# A second face at least this share of the largest one's size makes the image ambiguous.
RIVAL_SHARE = 0.72
# The size that a face has in the aligned crop: a reduced JPEG must supply as much.
FULL_DETAIL_SIZE = 96
# With less `doubt` and `point_error` than these, a face is plainly the right way up.
UPRIGHT_DOUBT = -3
UPRIGHT_POINT_ERROR = 1
MAX_ROLL = math.radians(55)
MAX_CROWD_SIDE = 2560
MAX_FACES = 1000

_TURNS = (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE)
_GLANCE_SIDE = 256


@dataclass(frozen=True, slots=True)
class Capture:
    picture: Picture
    face: Face
    aligned: Pixels = field(repr=False)
    quality: Quality

    def trimmed(self) -> "Capture":
        """With only as much of the picture as any matcher looks at."""
        centre = self.face.centre
        reach = 1.5 * self.face.size
        left = max(0, int(centre.real - reach))
        top = max(0, int(centre.imag - reach))
        rows = slice(top, int(centre.imag + reach))
        columns = slice(left, int(centre.real + reach))
        return Capture(
            Picture(self.picture.pixels[rows, columns].copy()),
            self.face.moved(Similarity(shift=-complex(left, top))),
            self.aligned,
            self.quality,
        )


@dataclass(frozen=True, slots=True)
class Scene:
    """A picture's largest face, and whether another rivals it."""

    subject: Capture
    crowded: bool

    @property
    def is_upright(self) -> bool:
        if self.is_sideways or self.subject.face.point_error >= UPRIGHT_POINT_ERROR:
            return False
        return self.subject.quality.doubt < UPRIGHT_DOUBT

    @property
    def is_sideways(self) -> bool:
        return abs(roll(self.subject.face)) > MAX_ROLL


def capture(
    detector: FaceFinder, image: ImageInput, tolerated: Collection[Flaw] = ()
) -> Capture | Unusable:
    """A photo on its side or upside down is righted, and the capture holds the righted picture."""
    scene = righted_scene(detector, decode(image))
    if scene is None:
        return Unusable(Reason.NO_FACE)
    if scene.crowded:
        return Unusable(Reason.MULTIPLE_FACES)
    flaw = scene.subject.quality.flaw
    if flaw and flaw not in tolerated:
        return Unusable(Reason.LOW_QUALITY, flaw)
    return scene.subject


def capture_everyone(detector: FaceFinder, image: ImageInput) -> list[Capture]:
    """Every face, largest first and with no gate, in the picture at its full size."""
    reduced = decode(image)
    picture = reduced.enlarged(reduced.reduction)
    long_side = max(picture.pixels.shape[:2])
    sides = [CROWD_SIDE]
    while sides[-1] < min(2 * long_side, MAX_CROWD_SIDE):
        sides.append(2 * sides[-1])
    faces: list[Face] = []
    for side in sides:
        faces = updated(faces, detector.everyone(picture, side))
    captures = (cut_out(detector, picture, face, precise=False) for face in faces[:MAX_FACES])
    return [each for each in captures if each.face.confidence > 0]


def righted_scene(detector: FaceFinder, picture: Picture) -> Scene | None:
    """Whichever way up the picture shows a face most clearly, with no gate."""
    scene = scene_of(detector, picture)
    if scene and scene.is_upright:
        return scene
    for turn in _promising_turns(detector, picture):
        whole = picture.enlarged(picture.reduction)
        turned = scene_of(detector, _turned(whole, turn))
        if turned and _is_clearer(turned, scene):
            scene = turned
            if scene.is_upright:
                break
    return scene


def scene_of(detector: FaceFinder, picture: Picture) -> Scene | None:
    faces, picture, precise = detector.find(picture)
    if not faces:
        return None
    return Scene(cut_out(detector, picture, faces[0], precise=precise), has_rival(faces))


def has_rival(faces: list[Face]) -> bool:
    """What the detector is too unsure of to take for a subject is no rival either."""
    return any(
        other.size >= RIVAL_SHARE * faces[0].size and other.confidence >= MIN_CONFIDENCE
        for other in faces[1:]
    )


def cut_out(detector: FaceFinder, picture: Picture, face: Face, *, precise: bool) -> Capture:
    finer = picture.enlarged(FULL_DETAIL_SIZE / face.size)
    if finer is not picture:
        face = face.moved(Similarity(picture.reduction / finer.reduction))
    face = detector.refine(finer.pixels, face, precise=precise)
    aligned = align(finer.pixels, face)
    return Capture(finer, face, aligned, measure(finer, face, aligned))


def _promising_turns(detector: FaceFinder, picture: Picture) -> list[int]:
    """Those in which a glance finds a face, the surest first."""
    zoom = min(1, 2 * _GLANCE_SIDE / max(picture.pixels.shape))
    size = [max(1, round(length * zoom)) for length in picture.pixels.shape[1::-1]]
    small = Picture(np.asarray(cv2.resize(picture.pixels, size)))
    confidences = {}
    for turn in _TURNS:
        faces = detector.everyone(_turned(small, turn), _GLANCE_SIDE)
        confidences[turn] = max((face.confidence for face in faces), default=0)
    promising = [turn for turn in _TURNS if confidences[turn] >= MIN_CONFIDENCE]
    return sorted(promising, key=lambda turn: -confidences[turn])


def _turned(picture: Picture, turn: int) -> Picture:
    return Picture(np.asarray(cv2.rotate(picture.pixels, turn)))


def _is_clearer(turned: Scene, current: Scene | None) -> bool:
    """A small face that lies on its side in the background does not displace the subject."""
    new = turned.subject.quality
    if new.confidence < MIN_CONFIDENCE or turned.is_sideways:
        return False
    if current is None:
        return new.doubt <= MAX_DOUBT
    old = current.subject.quality
    if old.doubt <= MAX_DOUBT and new.size < RIVAL_SHARE * old.size:
        return False
    return current.is_sideways or new.doubt < old.doubt
