"""The kinds and levels of damage that are measured. Levels in pixels are for a face of 100."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from faceauth.vision.damage import camera, copies, coverings
from faceauth.vision.damage.photo import Photo

# A drawn patch is flatter than any real one, which would let the gate find it too easily.
GRAIN = 1.5


@dataclass(frozen=True, slots=True)
class Damage:
    """`unit` says what the `levels` measure."""

    unit: str
    levels: tuple[float, ...]
    apply: Callable[[Photo, float], NDArray[Any]]

    def photographed(self, photo: Photo, level: float) -> NDArray[Any]:
        """The spoilt photo, with a sensor's grain."""
        return camera.noisy(Photo(self.apply(photo, level), photo.face), GRAIN)


_LENGTH = "length, in pixels"
_SIZE = "face, in pixels"

DAMAGES = {
    "blur": Damage("sigma, in pixels", (1, 2, 3, 5), camera.blurred),
    "sideways smear": Damage(_LENGTH, (7, 11, 15, 25), lambda own, n: camera.smeared(own, n, 0)),
    "slanting smear": Damage(_LENGTH, (7, 11, 15, 25), lambda own, n: camera.smeared(own, n, 35)),
    "vertical smear": Damage(_LENGTH, (7, 11, 15, 25), lambda own, n: camera.smeared(own, n, 90)),
    "double image": Damage("distance, in pixels", (5, 9, 14), camera.doubled),
    "light": Damage("exposure", (0.1, 0.25, 1.5, 2, 3), camera.exposed),
    "noise": Damage("sigma, in grey levels", (12, 25, 45), camera.noisy),
    "compression": Damage("JPEG quality", (3, 6, 12), copies.compressed),
    "size": Damage(_SIZE, (30, 50, 70), copies.shrunk),
    "enlargement": Damage(_SIZE, (14, 20, 28), copies.enlarged),
    "pixelation": Damage(_SIZE, (12, 17, 25), copies.pixelated),
    "posterisation": Damage("shades", (2, 3, 5), copies.posterised),
    "photocopy": Damage("reach of the threshold, in pixels", (5, 20), copies.photocopied),
    "negative": Damage("inverted", (1,), copies.negative),
    "tint": Damage("share of blue and green lost", (0.6, 1), camera.tinted),
    "stripes": Damage("period, in pixels", (4, 10, 24), camera.striped),
    "overprint": Damage("spacing, in pixels", (10, 24), copies.overprinted),
    "stretch": Damage("width", (0.55, 0.75, 1.33, 1.8), copies.stretched),
    "rotation": Damage("degrees", (45, 90, 135, 180, 270), camera.rotated),
    "mask": Damage("worn up to the bridge of the nose", (0.5, 0.75, 1), coverings.in_mask),
    "glasses": Damage("rim, in pixels", (2, 4, 6), coverings.in_glasses),
    "sunglasses": Damage(
        "rim, in pixels", (3,), lambda own, n: coverings.in_glasses(own, n, dark=True)
    ),
    "hat": Damage(
        "brim, in pixels", (36, 46, 58), lambda own, n: coverings.covered(own, -20j, 112 + n * 1j)
    ),
    "side covered": Damage(
        "pixels", (30, 48), lambda own, n: coverings.covered(own, -20, n + 130j)
    ),
    "flare": Damage("share of white", (0.5, 0.9), camera.flared),
    "infrared": Damage("gain", (1, 1.8), camera.infrared),
    "wide lens": Damage("bulge", (0.25, 0.5), camera.bulging),
    "rain": Damage("drops", (10, 30), camera.wet),
    "interlacing": Damage("distance, in pixels", (4, 9), camera.interlaced),
    "halftone": Damage("spacing, in pixels", (3, 5), copies.halftoned),
    "stamp": Damage("opacity", (0.4, 0.8), copies.stamped),
    "beauty filter": Damage("strength", (1, 2), copies.beautified),
    "sketch": Damage("sigma, in pixels", (3, 8), copies.sketched),
    "face paint": Damage("opacity", (0.5, 0.9), coverings.painted),
    "fringe": Damage("length, in pixels", (48, 56), coverings.with_fringe),
    "hood": Damage("opening, in pixels", (95, 80, 62), coverings.in_hood),
    "perspective": Damage("taper", (-0.45, -0.25, 0.25, 0.45), camera.in_perspective),
    "pinch": Damage("depth", (0.2, 0.4), lambda own, n: camera.bulging(own, -n)),
    "zoom smear": Damage("growth", (0.15, 0.3), camera.swept),
    "spin smear": Damage("radians", (0.15, 0.3), lambda own, n: camera.swept(own, n * 1j)),
    "ink spread": Damage("pixels", (-4, -3, 3, 4), copies.bled),
}
