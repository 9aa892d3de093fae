"""Follows the largest face from frame to frame, in constant memory."""

import math
from dataclasses import dataclass, field, replace
from enum import StrEnum

import cv2
import numpy as np

from faceauth.results import Flaw, Reason, Unusable
from faceauth.vision.capture import has_rival
from faceauth.vision.decode import ImageInput, Picture, decode
from faceauth.vision.detect import FaceFinder
from faceauth.vision.geometry import Face, Similarity
from faceauth.vision.landmarks import LEFT_EYE, MOUTH, RIGHT_EYE, Landmarker, Mesh

# A track survives this many frames in a row without its face, and more if it had turned away.
MAX_MISSED = 5
MAX_MISSED_AVERTED = 90
# The correlation between one frame's face and the next. Under the first, the picture was cut or
# swapped. Under the second it may have been, or the face moved fast.
MIN_CONTINUITY = 0.33
SMOOTH_CONTINUITY = 0.75
# The mesh alone follows a calm face for this many frames between detections. A calm face moves
# less than this share of its size from one frame to the next.
MAX_UNDETECTED = 2
MAX_CALM_SHIFT = 0.08
# An unlit frame of a strobing camera: nearly black, or far darker than the frame before.
UNLIT_LEVEL = 12
UNLIT_SHARE = 0.4
# In degrees. The mesh gives a level head a slight pitch.
SIDE_YAW = 12
UP_PITCH = -10
LEVEL_PITCH = 5
DOWN_PITCH = 24
MAX_FRONTAL = 30

_FEATURES = [*LEFT_EYE, *RIGHT_EYE, *MOUTH]


class Pose(StrEnum):
    """Left and right are the image's."""

    FRONT = "front"
    LEFT = "left"
    RIGHT = "right"
    UP = "up"
    DOWN = "down"


@dataclass(frozen=True, slots=True)
class Sighting:
    """`track` changes whenever the face is lost, jumps or is cut to another picture.

    `is_abrupt` says that it changed enough since the last frame to be someone else's. Unless
    it `is_detected`, the face is the last frame's, moved with the mesh.
    """

    track: int
    picture: Picture
    face: Face
    precise: bool
    mesh: Mesh
    thumbnail: np.ndarray = field(repr=False)
    is_abrupt: bool
    is_detected: bool = True

    @property
    def pose(self) -> Pose:
        return pose_of(self.mesh)

    @property
    def averted(self) -> float:
        """How many degrees the face points away from the camera, in any direction."""
        return math.hypot(self.mesh.yaw, self.mesh.pitch - LEVEL_PITCH)

    @property
    def is_frontal(self) -> bool:
        return self.averted <= MAX_FRONTAL


class Tracker:
    def __init__(self, detector: FaceFinder, landmarker: Landmarker) -> None:
        self._detector = detector
        self._landmarker = landmarker
        self._last: Sighting | None = None
        self._tracks = 0
        self._missed = 0
        self._level = 0.0
        self._undetected = 0
        self._is_calm = False

    def see(self, frame: ImageInput) -> Sighting | Unusable:
        return self.see_decoded(decode(frame))

    def see_decoded(self, picture: Picture) -> Sighting | Unusable:
        found = self._find(picture)
        if isinstance(found, Sighting):
            self._is_calm = self._last is not None and _is_calm(self._last, found)
            self._last = found
            self._missed = 0
            return found
        self._is_calm = False
        self._missed += 1
        was_frontal = self._last is None or self._last.is_frontal
        if self._missed > (MAX_MISSED if was_frontal else MAX_MISSED_AVERTED):
            self._last = None
        return found

    def _find(self, picture: Picture) -> Sighting | Unusable:
        before = self._level
        self._level = float(picture.pixels[::16, ::16].mean())
        if self._level < max(UNLIT_LEVEL, UNLIT_SHARE * before):
            return Unusable(Reason.LOW_QUALITY, Flaw.TOO_DARK)
        return self._followed(picture) or self._detected(picture)

    def _followed(self, picture: Picture) -> Sighting | None:
        """None unless the mesh finds the face about where it was, and looking as it did."""
        last = self._last
        if last is None or not self._is_calm or self._undetected >= MAX_UNDETECTED:
            return None
        if picture.pixels.shape != last.picture.pixels.shape:
            return None
        mesh = self._landmarker.fit(picture.pixels, last.face, last.mesh)
        if mesh is None:
            return None
        face = last.face.moved(Similarity(shift=_shift(last.mesh, mesh)))
        thumbnail = _thumbnail(mesh)
        is_abrupt = _continuity(last.thumbnail, thumbnail) < SMOOTH_CONTINUITY
        sighting = Sighting(
            last.track, picture, face, False, mesh, thumbnail, is_abrupt, is_detected=False
        )
        if not _is_calm(last, sighting):
            return None
        self._undetected += 1
        return sighting

    def _detected(self, picture: Picture) -> Sighting | Unusable:
        self._undetected = 0
        faces, picture, precise = self._detector.find(picture)
        if not faces:
            return Unusable(Reason.NO_FACE)
        if has_rival(faces):
            return Unusable(Reason.MULTIPLE_FACES)
        face = faces[0]
        last = self._last
        mesh = self._landmarker.fit(picture.pixels, face, self._guide(picture, face))
        if mesh is None:
            return Unusable(Reason.LOW_QUALITY, Flaw.UNCLEAR)
        thumbnail = _thumbnail(mesh)
        continuity = _continuity(last.thumbnail, thumbnail) if last else 0
        is_abrupt = continuity < SMOOTH_CONTINUITY
        sighting = Sighting(self._tracks, picture, face, precise, mesh, thumbnail, is_abrupt)
        if last and _follows(last, sighting, continuity):
            return sighting
        self._tracks += 1
        return replace(sighting, track=self._tracks)

    def _guide(self, picture: Picture, face: Face) -> Mesh | None:
        """The last mesh, moved with the detection, or a quick head would leave its crop."""
        last = self._last
        if last is None or last.picture.reduction != picture.reduction:
            return None
        if self._missed > MAX_MISSED or not face.overlaps(last.face):
            return None
        return last.mesh.shifted(face.centre - last.face.centre)


def pose_of(mesh: Mesh) -> Pose:
    if abs(mesh.yaw) > SIDE_YAW:
        return Pose.RIGHT if mesh.yaw > 0 else Pose.LEFT
    if mesh.pitch < UP_PITCH:
        return Pose.UP
    return Pose.DOWN if mesh.pitch > DOWN_PITCH else Pose.FRONT


def _is_calm(last: Sighting, sighting: Sighting) -> bool:
    is_near = abs(_shift(last.mesh, sighting.mesh)) < MAX_CALM_SHIFT * last.face.size
    return is_near and sighting.track == last.track and not sighting.is_abrupt


def _shift(before: Mesh, after: Mesh) -> complex:
    return complex((after.flat - before.flat).mean())


def _follows(last: Sighting, sighting: Sighting, continuity: float) -> bool:
    """A head that is turning changes too fast to be known by its look, so its place must do."""
    face = last.face.moved(Similarity(last.picture.reduction / sighting.picture.reduction))
    turned = math.hypot(sighting.mesh.yaw - last.mesh.yaw, sighting.mesh.pitch - last.mesh.pitch)
    if turned > SIDE_YAW or not (last.is_frontal and sighting.is_frontal):
        return abs(sighting.face.centre - face.centre) < face.size
    return continuity >= MIN_CONTINUITY and sighting.face.overlaps(face)


def _thumbnail(mesh: Mesh) -> np.ndarray:
    """The face's features without its lighting, centred afresh, since the crop trails a turn."""
    centre = complex(mesh.to_crop.apply(mesh.flat[_FEATURES].mean()))
    features = cv2.getRectSubPix(mesh.crop, (96, 96), (centre.real, centre.imag))
    grey = cv2.cvtColor(features, cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(small - cv2.blur(small, (9, 9)))


def _continuity(before: np.ndarray, after: np.ndarray) -> float:
    """The best correlation over small shifts, which the crop's own jitter causes."""
    return float(cv2.matchTemplate(after, before[3:-3, 3:-3], cv2.TM_CCOEFF_NORMED).max())
