"""Turns away faces that would match unreliably. The limits come from the tuning split."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from faceauth.results import Flaw
from faceauth.vision.appearance import Appearance, appearance_of
from faceauth.vision.decode import Picture, Pixels
from faceauth.vision.geometry import Face
from faceauth.vision.patterns import repetition_in

MIN_SIZE = 44
MIN_CONFIDENCE = 0.7
MIN_BRIGHTNESS = 20
# Under this, a face with too little contrast needs more light, not less.
DIM_BRIGHTNESS = 50
MAX_BRIGHTNESS = 240
MAX_GLARE = 0.5
MAX_FLATNESS = 0.3
MIN_CONTRAST = 8
MIN_SHARPNESS = 0.33
MIN_STEADINESS = 1.2
MAX_REPETITION = 0.175
MAX_YAW = 0.42
# With less, eyes that seem too close may be the work of a smear.
PROFILE_YAW = 0.25
MIN_PITCH = 0.2
MAX_PITCH = 0.9
MIN_EYE_SPAN = 0.69
MAX_DOUBT = 0

# What else is worth, in the log-odds of `Appearance.other`. A mask rightly hides three points.
_USUAL_CONFIDENCE = 0.925
_DOUBT_PER_CONFIDENCE = 55
_DOUBT_PER_LOG_ERROR = 1.5
_EXCUSE_FOR_MASK = 1.5
_EXCUSE_PER_MASK_ODDS = 0.35

_WHITE = 250
# In grey levels above the middle of the face.
_BACKLIGHT = 110
_ANGLES = np.arange(8) * math.pi / 8
# A sharp face has more detail down it than across it.
_USUAL_DETAIL = np.array([0.88, 0.88, 0.95, 1.2, 1.4, 1.2, 0.95, 0.88])
# From the three second derivatives to the one along each angle, as a share of the usual.
_STEERING = (
    np.array([np.cos(_ANGLES) ** 2, np.sin(_ANGLES) ** 2, np.sin(2 * _ANGLES)]) / _USUAL_DETAIL
)


@dataclass(frozen=True, slots=True)
class Quality:
    """`size` is in the original's pixels; brightness and contrast in grey levels.

    `glare` and `flatness` are the shares of the band round the eyes that are white, and that have
    no detail at all. `steadiness` is the sharpness in the weakest direction, which a smear lowers.
    `repetition` is raised by a pattern that lies over the face.
    `yaw` and `pitch` place the nose across and along the line from the eyes to the mouth, and
    `eye_span` is the distance between the eyes, each as a share of that line. `doubt` is the log-
    odds that this is no upright human face, or one under bands of shadow.
    """

    size: float
    in_frame: bool
    confidence: float
    brightness: float
    glare: float
    flatness: float
    contrast: float
    sharpness: float
    steadiness: float
    repetition: float
    yaw: float
    pitch: float
    eye_span: float
    doubt: float

    @property
    def flaw(self) -> Flaw | None:
        """The first thing to put right: poor light and a profile also read as blur, so they come first."""
        checks = (
            (self.size >= MIN_SIZE, Flaw.TOO_SMALL),
            (self.in_frame, Flaw.CUT_OFF),
            (self.brightness >= MIN_BRIGHTNESS, Flaw.TOO_DARK),
            (self.brightness >= DIM_BRIGHTNESS or self.contrast >= MIN_CONTRAST, Flaw.TOO_DARK),
            (self.brightness <= MAX_BRIGHTNESS, Flaw.TOO_BRIGHT),
            (self.glare <= MAX_GLARE, Flaw.TOO_BRIGHT),
            (self.contrast >= MIN_CONTRAST, Flaw.WASHED_OUT),
            (self.eye_span >= MIN_EYE_SPAN or abs(self.yaw) < PROFILE_YAW, Flaw.TURNED),
            (self.sharpness >= MIN_SHARPNESS, Flaw.BLURRED),
            (self.steadiness >= MIN_STEADINESS, Flaw.BLURRED),
            (self.eye_span >= MIN_EYE_SPAN, Flaw.TURNED),
            (abs(self.yaw) <= MAX_YAW, Flaw.TURNED),
            (MIN_PITCH <= self.pitch <= MAX_PITCH, Flaw.TURNED),
            (self.confidence >= MIN_CONFIDENCE, Flaw.UNCLEAR),
            (self.flatness <= MAX_FLATNESS, Flaw.UNCLEAR),
            (self.repetition <= MAX_REPETITION, Flaw.PATTERNED),
            (self.doubt <= MAX_DOUBT, Flaw.UNCLEAR),
        )
        return next((flaw for passed, flaw in checks if not passed), None)


def measure(picture: Picture, face: Face, aligned: Pixels) -> Quality:
    inner = np.asarray(cv2.cvtColor(aligned[32:104, 24:88], cv2.COLOR_BGR2GRAY), np.uint8)
    brightness, contrast = (value.item() for value in cv2.meanStdDev(inner))
    eye_band = inner[:32]  # A mask is rightly white or flat.
    left_eye, right_eye, nose, left_lip, right_lip = face.points
    eyes = (left_eye + right_eye) / 2
    eyes_to_mouth = (left_lip + right_lip) / 2 - eyes or 1
    pose = (nose - eyes) / eyes_to_mouth
    height, width = picture.pixels.shape[:2]
    appearance = appearance_of(aligned)
    steadiness = _steadiness(inner)
    if appearance.wears_mask:  # Its edge outweighs the face's own detail.
        steadiness = max(steadiness, _steadiness(eye_band))
    if steadiness < MIN_STEADINESS:  # So does the edge of a window behind a dim or dark face.
        steadiness = max(steadiness, _steadiness(_without_backlight(inner)))
    return Quality(
        size=face.size * picture.reduction,
        in_frame=all(0 <= point.real < width and 0 <= point.imag < height for point in face.points),
        confidence=face.confidence,
        brightness=brightness,
        glare=int(np.count_nonzero(eye_band >= _WHITE)) / eye_band.size,
        flatness=_flatness(eye_band),
        contrast=contrast,
        sharpness=_sharpness(inner, max(contrast, 1)),
        steadiness=steadiness,
        repetition=repetition_in(inner),
        yaw=pose.imag,
        pitch=pose.real,
        eye_span=abs((right_eye - left_eye) / eyes_to_mouth),
        doubt=_doubt(face, appearance),
    )


def _flatness(grey: Pixels) -> float:
    """Blocks and cut-out shades are flat. So is the black beyond a tight crop, which does not count."""
    change = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    return int(np.count_nonzero(grey[change == 0])) / grey.size


def _sharpness(grey: Pixels, contrast: float) -> float:
    # Halved first, so that sensor noise does not pass for detail.
    edges = cv2.Laplacian(cv2.resize(grey, (32, 36)), cv2.CV_16S)
    return float(cv2.meanStdDev(edges)[1].item() / contrast)


def _steadiness(grey: Pixels) -> float:
    """Set against the strongest direction too, so that a soft photo does not pass for a smeared one."""
    derivatives = np.array(
        [
            cv2.Sobel(grey, cv2.CV_32F, across, down, ksize=5)[2:-2, 2:-2]
            for across, down in ((2, 0), (0, 2), (1, 1))
        ]
    ).reshape(3, -1)
    if not grey.all():  # The edge of a tight crop is sharp, however smeared the photo is.
        inside = cv2.erode(grey, np.ones((7, 7), np.uint8))[2:-2, 2:-2]
        derivatives = derivatives[:, inside.ravel() > 0]
    contrast = max(cv2.meanStdDev(grey, mask=grey)[1].item(), 1)
    moments = np.einsum("ik,jk->ij", derivatives, derivatives) / max(derivatives.shape[1], 1)
    energies = ((moments @ _STEERING) * _STEERING).sum(axis=0).tolist()
    weakest = math.sqrt(max(min(energies), 0)) / contrast
    strongest = math.sqrt(max(energies)) / contrast
    return weakest / (math.sqrt(strongest) or 1)


def _without_backlight(grey: Pixels) -> Pixels:
    """Made black, so that it counts as no part of the photo."""
    face_level = grey[:, 16:48].mean()
    return np.asarray(grey * (grey <= face_level + _BACKLIGHT), np.uint8)


def _doubt(face: Face, appearance: Appearance) -> float:
    doubt = appearance.other
    if appearance.wears_mask:
        doubt -= _EXCUSE_FOR_MASK + _EXCUSE_PER_MASK_ODDS * max(appearance.masked, 0)
    doubt += _DOUBT_PER_CONFIDENCE * (_USUAL_CONFIDENCE - face.confidence)
    return doubt + _DOUBT_PER_LOG_ERROR * math.log(face.point_error)
