"""Draws ways to spoil a photo at random, so that no list of kinds is learned by heart.

A spoiler does the same to every photo that it is given, as one camera, scanner or costume would.
"""

import math
import string
from collections.abc import Callable
from functools import partial
from itertools import takewhile

import cv2
import numpy as np

from faceauth.vision.align import REFERENCE, SIDE
from faceauth.vision.damage import camera, copies
from faceauth.vision.damage.kinds import DAMAGES, Damage
from faceauth.vision.damage.photo import Photo
from faceauth.vision.geometry import Similarity

Spoiler = Callable[[Photo], np.ndarray]
Random = np.random.Generator

# The kinds of `eval --stress` that also come mixed with others. The rest are only met alone.
_COMMON = [name for name in takewhile(lambda name: name != "flare", DAMAGES) if name != "size"]
_MOVING = ("rotation", "stretch", "size", "wide lens", "double image", "perspective", "pinch")
_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32)
# The middle and the size of a brow, an eye, a cheek, both eyes, the nose, the upper lip and the mouth.
_FEATURES = np.array(
    [
        [(38, 41), (27, 8)],
        [(38, 51), (22, 14)],
        [(33, 74), (20, 16)],
        [(56, 52), (88, 32)],
        [(56, 68), (20, 26)],
        [(56, 84), (40, 10)],
        [(56, 93), (33, 13)],
    ],
    float,
)


def ordinary(random: Random) -> Spoiler:
    """What any camera may do: a tight or a wide crop, less light or colour, a soft lens."""
    return _in_turn(_exposure(random), _framing(random), _sensor(random, 3))


def harmful(random: Random) -> Spoiler:
    makers = list(_SHARES)
    chances = np.array(list(_SHARES.values())) / sum(_SHARES.values())
    chosen = random.choice(makers, 2 if random.random() < 0.15 else 1, p=chances)
    spoilers = [make(random) for make in chosen]
    return _in_turn(_exposure(random), *spoilers, _framing(random), _sensor(random, 6))


def listed(random: Random, kind: Damage, level: float) -> Spoiler:
    """At about that level."""
    return _in_turn(
        _exposure(random), _near(random, kind, level), _framing(random), _sensor(random, 3)
    )


def unmoved(random: Random) -> Spoiler:
    """Leaves every feature where it was, so the face's points still hold."""
    makers = [_masking, _listed_in_place, _listed_in_place, _clothing, _eyewear, _lighting]
    makers += [random.choice([_lines, _scribbles, _blots, _patch, _tones, _filter])]
    return _in_turn(_exposure(random), random.choice(makers)(random), _sensor(random, 6))


def _in_turn(*spoilers: Spoiler) -> Spoiler:
    def spoil(photo: Photo) -> np.ndarray:
        for spoiler in spoilers:
            pixels = np.ascontiguousarray(spoiler(photo).clip(0, 255), np.uint8)
            photo = Photo(pixels, photo.face)
        return photo.pixels

    return spoil


def _exposure(random: Random) -> Spoiler:
    gain = random.uniform(0.5, 1.1) * random.lognormal(0, 0.06, 3)
    haze = random.uniform(0, 25)
    colour = random.choice([1, 1, 0.6, 0])

    def spoil(photo: Photo) -> np.ndarray:
        grey = photo.pixels.mean(axis=2, keepdims=True)
        return (grey + colour * (photo.pixels - grey)) * gain + haze

    return spoil if random.random() < 0.5 else lambda photo: photo.pixels


def _framing(random: Random) -> Spoiler:
    """FairFace's crops are tight, so a camera's view is made by extending their edges."""
    cut = random.uniform(0.03, 0.12, 4) * (random.random() < 0.3)
    margin = 0 if cut.any() or random.random() < 0.3 else 20

    def spoil(photo: Photo) -> np.ndarray:
        top, bottom, left, right = (cut * min(photo.size)).astype(int)
        width, height = photo.size
        kept = photo.pixels[top : height - bottom, left : width - right]
        return cv2.copyMakeBorder(kept, margin, margin, margin, margin, cv2.BORDER_REPLICATE)

    return spoil


def _sensor(random: Random, max_noise: float) -> Spoiler:
    softness = random.uniform(0.2, 0.9)
    noise = random.uniform(0, max_noise)
    quality = random.uniform(50, 95)
    if random.random() < 0.4:
        return lambda photo: photo.pixels
    return _in_turn(
        lambda photo: camera.blurred(photo, softness),
        lambda photo: camera.noisy(photo, noise),
        lambda photo: copies.compressed(photo, quality),
    )


def _common(random: Random) -> Spoiler:
    kind = DAMAGES[random.choice(_COMMON)]
    return _near(random, kind, random.choice(kind.levels))


def _masking(random: Random) -> Spoiler:
    top = random.uniform(56, 74) + random.uniform(0, 0.5) * np.abs(_X - random.normal(56, 3))
    cover = (top < _Y) & (np.abs(_X - 56) < random.uniform(30, 50))
    return _painted(random, 255 * cover, 1, dark=0.25)


def _listed_in_place(random: Random) -> Spoiler:
    kind = DAMAGES[random.choice([name for name in DAMAGES if name not in _MOVING])]
    return _near(random, kind, random.choice(kind.levels[:2]))


def _near(random: Random, kind: Damage, usual: float) -> Spoiler:
    level = usual * random.uniform(0.8, 1.1)
    if kind.apply is camera.tinted:
        level = min(level, 1)
    return lambda photo: kind.apply(photo, level)


def _onto_face(photo: Photo, layer: np.ndarray) -> np.ndarray:
    """From the aligned crop to the photo."""
    matrix = Similarity.fit(REFERENCE, photo.face.points).matrix()
    return cv2.warpAffine(layer, matrix, photo.size, borderMode=cv2.BORDER_REFLECT)


def mottle(random: Random, grains: int, channels: int = 1) -> np.ndarray:
    noise = random.standard_normal((grains, grains, channels), np.float32)
    return cv2.resize(noise, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC).reshape(SIDE, SIDE, -1)


def _painted(random: Random, cover: np.ndarray, opacity: float, dark: float = 0.4) -> Spoiler:
    """`cover` is from 0 to 255, in the aligned crop. `dark` is the chance of a dark paint."""
    level = random.uniform(5, 50) if random.random() < dark else random.uniform(50, 255)
    colour = level * random.lognormal(0, random.choice([0.02, 0.15, 0.5]), 3)
    texture = 1 + random.choice([0, 0.1, 0.35]) * mottle(random, random.integers(3, 50))
    paint = (colour * texture).clip(0, 255).astype(np.float32)
    softened = cv2.GaussianBlur(cover.astype(np.float32), (0, 0), random.uniform(0.3, 1.2))

    def spoil(photo: Photo) -> np.ndarray:
        share = _onto_face(photo, softened)[..., None] * (opacity / 255)
        return photo.pixels * (1 - share) + _onto_face(photo, paint) * share

    return spoil


def _blank() -> np.ndarray:
    return np.zeros((SIDE, SIDE), np.uint8)


def _along(random: Random, angle: float) -> np.ndarray:
    wave = random.choice([0, 3]) * np.sin(_X / random.uniform(3, 12))
    return _X * math.cos(angle) + _Y * math.sin(angle) + wave


def _lines(random: Random) -> Spoiler:
    spacing = random.uniform(6, 40)
    width = random.uniform(1, 1 + spacing / 6)
    first = random.choice([0, math.pi / 4, math.pi / 2, random.uniform(0, math.pi)])
    angles = [first, first + math.pi / 2][: random.integers(1, 3)]
    lines = [(_along(random, angle) + random.uniform(0, 40)) % spacing < width for angle in angles]
    return _painted(random, 255 * np.any(lines, axis=0), random.uniform(0.3, 1))


def _scribbles(random: Random) -> Spoiler:
    cover = _blank()
    kind = random.integers(3)
    for _ in range(random.integers(2, 9)):
        start, end = random.integers(0, SIDE, (2, 2)).tolist()
        width = int(random.integers(1, 4))
        if kind == 0:
            cv2.line(cover, start, end, 255, width)
        elif kind == 1:
            cv2.circle(cover, start, int(random.integers(3, 45)), 255, width)
        else:
            text = "".join(random.choice(list(string.ascii_letters), 9))
            cv2.putText(cover, text, (start[0] - 50, start[1]), 0, random.uniform(0.4, 1), 255, 1)
    return _painted(random, cover, random.uniform(0.4, 1))


def _blots(random: Random) -> Spoiler:
    cover = mottle(random, random.integers(3, 45))[..., 0] > random.uniform(0.5, 1.5)
    if random.random() < 0.3:
        cover |= cover[:, ::-1]
    return _painted(random, 255 * cover, random.uniform(0.4, 1))


def _patch(random: Random) -> Spoiler:
    """Such as a hand, a fringe, a beard or a bandage."""
    centre = (random.choice([56, random.uniform(15, 97)]), random.uniform(15, 110))
    size = random.uniform((25, 10), (110, 60)).tolist()
    degrees = float(random.choice([0, 0, 30, 90, 150]))
    cover = cv2.ellipse(_blank(), (centre, size, degrees), 255, cv2.FILLED)
    return _painted(random, cover, min(1, random.uniform(0.6, 1.6)))


def _clothing(random: Random) -> Spoiler:
    """Only a window on the face shows, as under a hood, a cap, a scarf or a veil."""
    top = random.choice([0, random.uniform(25, 50)])
    bottom = random.choice([130, random.uniform(60, 100)])
    reach = random.choice([70, random.uniform(26, 42)])
    bow = random.uniform(0, 0.01) * (_X - 56) ** 2
    window = (top + bow < _Y) & (bottom + bow > _Y) & (np.abs(_X - 56) < reach)
    return _painted(random, 255 * ~window, 1)


def _eyewear(random: Random) -> Spoiler:
    half = random.uniform((11, 6), (18, 15))
    roundness = random.choice([2, 3, 6])
    across = (np.abs(_X - 56) - random.uniform(17, 20)) / half[0]
    down = (_Y - random.uniform(51, 55)) / half[1]
    lens = (np.abs(across) ** roundness + np.abs(down) ** roundness < 1).astype(np.uint8) * 255
    width = int(random.integers(2, 7))
    rim = cv2.morphologyEx(lens, cv2.MORPH_GRADIENT, np.ones((width, width), np.uint8))
    rim[(np.abs(_Y - 49) < width / 2) & (np.abs(_X - 56) < 44) & (lens == 0)] = 255
    shade = random.choice([0, 0, random.uniform(0.2, 1), 1])
    return _in_turn(_painted(random, lens, shade, 0.7), _painted(random, rim, 1, 0.75))


def _cosmetics(random: Random) -> Spoiler:
    """Paint on one to three features, alike on both sides."""
    spoilers = []
    for usual_centre, usual_size in random.choice(_FEATURES, random.integers(1, 4), replace=False):
        centre = usual_centre + random.normal(0, 1, 2)
        size = usual_size * random.uniform(0.8, 1.2, 2)
        cover = cv2.ellipse(_blank(), (centre.tolist(), size.tolist(), 0), 255, cv2.FILLED)
        spoilers.append(_painted(random, cover | cover[:, ::-1], random.uniform(0.45, 1), 0.65))
    return _in_turn(*spoilers)


def _lighting(random: Random) -> Spoiler:
    if random.random() < 0.5:
        field = mottle(random, random.integers(2, 12), random.choice([1, 1, 3]))
    else:
        field = np.sin(_along(random, random.uniform(0, math.pi)) / random.uniform(0.7, 15))
        field = field[..., None]
    shade = np.exp(random.uniform(0.3, 0.9) * np.tanh(field * random.choice([1, 5])))
    gain = np.broadcast_to(shade * random.uniform(0.6, 1.4), (SIDE, SIDE, 3)).astype(np.float32)
    return lambda photo: photo.pixels * _onto_face(photo, gain)


def _tones(random: Random) -> Spoiler:
    levels = np.linspace(0, 1, 256)
    steep = 1 / (1 + np.exp((random.uniform(0.25, 0.6) - levels) * random.uniform(8, 60)))
    wild = np.interp(levels, np.linspace(0, 1, 6), np.linspace(0, 1, 6) + random.normal(0, 0.2, 6))
    curves = [steep, wild, levels * random.uniform(1.5, 4), levels ** random.lognormal(0, 1)]
    table = 255 * curves[random.integers(len(curves))]
    mixing = np.eye(3) + random.choice([0, 0.3]) * random.normal(0, 1, (3, 3))
    if random.random() < 0.3:
        mixing = np.full((3, 3), 1 / 3)
    return lambda photo: table[photo.pixels] @ mixing


def _warp(random: Random) -> Spoiler:
    grains = random.integers(2, 14)
    shift = mottle(random, grains, 2) * random.uniform(10, 30) / (grains + 1)
    return partial(_displaced, shift)


def _displaced(shift: np.ndarray, photo: Photo) -> np.ndarray:
    shifts = _onto_face(photo, shift)
    return photo.displaced(shifts[..., 0] + 1j * shifts[..., 1])


def _lens(random: Random) -> Spoiler:
    """A smooth distortion, as of a lens or a slanted view. It is often the same on both sides."""
    x = (_X - 56) / 56
    y = (_Y - 70) / 56
    across = [x, x * y, x**3, x * y**2]
    down = [y**2, x**2, y**3, y * x**2]
    if random.random() < 0.35:
        across += [y, x**2, y**2]
        down += [x * y]
    fields = np.array([*across, *(1j * each for each in down)])
    weights = random.normal(0, 6, len(fields)) * (random.random(len(fields)) < 0.5)
    shift = np.tensordot(weights, fields, 1)
    layers = np.dstack([shift.real, shift.imag])
    return partial(_displaced, layers)


def _bulge(random: Random) -> Spoiler:
    """A filter that swells or shrinks a feature, or a wide lens that is aimed beside the face."""
    if random.random() < 0.5:
        centre = complex(*random.choice(_FEATURES)[0])
        centres = {centre, SIDE - centre.conjugate()}
        reach = random.uniform(10, 26)
    else:
        centres = {complex(*random.uniform(0, SIDE, 2))}
        reach = random.uniform(45, 80)
    offsets = [_X + 1j * _Y - each for each in centres]
    shift = sum(each * np.exp(-(np.abs(each / reach) ** 2)) for each in offsets)
    shift *= random.choice([-1, 1]) * random.uniform(0.25, 0.55)
    return partial(_displaced, np.dstack([shift.real, shift.imag]))


def _motion(random: Random) -> Spoiler:
    change = complex(*random.normal(0, 0.18, 2))
    length = random.uniform(1, 9)
    degrees = random.uniform(0, 180)
    return _in_turn(
        lambda photo: camera.swept(photo, change),
        lambda photo: camera.smeared(photo, length, degrees),
    )


def _filter(random: Random) -> Spoiler:
    size = int(random.choice([3, 5, 7]))
    box = np.ones((size, size), np.uint8)
    echoes = np.zeros((15, 15))
    echoes[tuple(random.integers(0, 15, (2, random.integers(2, 5))))] = 1
    strength = random.uniform(1.5, 6)
    reach = random.uniform(1, 6)
    filters = [
        lambda pixels: cv2.medianBlur(pixels, size + 2),
        lambda pixels: cv2.erode(pixels, box),
        lambda pixels: cv2.dilate(pixels, box),
        lambda pixels: 255 - strength * cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, box[:3, :3]),
        lambda pixels: cv2.filter2D(pixels, -1, echoes / echoes.sum()),
        lambda pixels: pixels + strength * (1.0 * pixels - cv2.GaussianBlur(pixels, (0, 0), reach)),
    ]
    chosen = filters[random.integers(len(filters))]
    return lambda photo: chosen(photo.pixels)


_SHARES: dict[Callable[[Random], Spoiler], int] = {
    _common: 30,
    _lines: 7,
    _scribbles: 5,
    _blots: 5,
    _patch: 7,
    _clothing: 8,
    _eyewear: 10,
    _lighting: 7,
    _tones: 8,
    _warp: 6,
    _filter: 7,
    _lens: 14,
    _motion: 4,
    _cosmetics: 16,
    _bulge: 12,
}
