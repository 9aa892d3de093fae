"""How much of a turned face no warp of the resting face explains.

A warp has no new pixels. A head that turns brings skin into view, and the light falls on all of
it anew. So the resting view is warped on to the turned one as closely as optical flow can, and
what is left over is measured.

Noise, compression and a screen's moiré leave something over too, but something else in each frame.
Two pairs of frames are therefore compared, and only what is left over in both counts.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from faceauth._util.parallel import in_parallel, is_in_batch
from faceauth.vision.landmarks import SIDE, Mesh

Plane = NDArray[np.float32]
Region = NDArray[np.bool_]

# The middle of the mesh's crop, at a size at which most of a camera's noise has averaged out.
_MARGIN = 24
_SIZE = 96
_ZOOM = _SIZE / (SIDE - 2 * _MARGIN)
_BROW = 105
_BRIDGE = 168
_LOWER_LIP = 17
# A warp folds along the nose, where flow cannot follow it.
_BESIDE_NOSE = 5
# Detail is what lies between these two blurs. Moiré is finer, and a change of exposure coarser.
_DETAIL = (1.6, 4.5)
_NEIGHBOURHOOD = 4
# The seam of a face that is pasted over its photo crosses the cheek, but not the half by the nose.
# That half must show new pixels as well, if this many times fewer.
_INNER_FACTOR = 1.75

_Y, _X = np.mgrid[:_SIZE, :_SIZE].astype(np.float32)
_PLACES = np.dstack([_X, _Y])
_NODES = (_X + 1j * _Y)[2::4, 2::4, None] - (0.5 + 0.5j)


class Pair(NamedTuple):
    resting: Mesh
    turned: Mesh


class _View(NamedTuple):
    grey: Plane
    points: NDArray[np.complex64]


def novelty(first: Pair, second: Pair) -> float:
    """The energy that is left over in both pairs, as a share of that of the face's own detail.

    It is the median over the cheek that has turned towards the camera, so a drawn eye or mouth
    adds nothing, and nor does a pasted background.
    """
    target = _view_of(first.turned)
    others = [_view_of(mesh) for mesh in (first.resting, *second)]
    guesses = [_sources_by_mesh(view, target) for view in others]
    face = _face_mask(target)
    half, cheek = _near_side(target, face, to_the_right=first.turned.yaw > first.resting.yaw)
    if not (half.any() and cheek.any()):
        return 0
    inner = _inner_half(target, cheek)
    # From the mean size, not the mean square, which a dark brow or beard would rule.
    detail = 2 * float(np.abs(_detail(target.grey))[half].mean()) ** 2 + 1e-3

    inside = _blurred(face, 2)

    def left_over(prepare: Callable[[Plane], Plane]) -> float:
        fixed = prepare(target.grey)
        resting, second_resting, second_turned = (
            _sampled(view.grey, _refined(guess, prepare(view.grey), fixed, inside), cv2.INTER_CUBIC)
            for view, guess in zip(others, guesses, strict=True)
        )
        shared = _residual(target.grey, resting, half)
        shared *= _residual(second_turned, second_resting, half)
        return min(_median(shared, cheek), _INNER_FACTOR * _median(shared, inner)) / detail

    # Flow that loses its way leaves much over, so the better of two attempts counts.
    # Side by side, since OpenCV's own threads do little for pictures so small.
    workers = 1 if is_in_batch() else cv2.getNumThreads()
    return min(in_parallel(left_over, (_smoothed, _evenly_lit), workers))


def _view_of(mesh: Mesh) -> _View:
    middle = cv2.cvtColor(mesh.crop[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN], cv2.COLOR_BGR2GRAY)
    grey = cv2.resize(middle, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA)
    points = (mesh.to_crop.apply(mesh.flat) - _MARGIN * (1 + 1j)) * _ZOOM
    return _View(grey.astype(np.float32), points)


def _face_mask(view: _View) -> Plane:
    corners = np.column_stack([view.points.real, view.points.imag]).astype(np.int32)
    mask = np.zeros((_SIZE, _SIZE), np.float32)
    cv2.fillConvexPoly(mask, cv2.convexHull(corners), [1])
    return mask


def _near_side(view: _View, face: Plane, *, to_the_right: bool) -> tuple[Region, Region]:
    """That half of the face, well inside its outline, and its cheek, out to the ear."""
    from_nose = (view.points[_BRIDGE].real - _X) * (1 if to_the_right else -1)
    half = _inside(face, 6) & (from_nose > -2)
    is_level = (view.points[_BROW].imag < _Y) & (view.points[_LOWER_LIP].imag > _Y)
    return half, _inside(face, 2) & (from_nose > _BESIDE_NOSE) & is_level


def _inner_half(view: _View, cheek: Region) -> Region:
    from_nose = np.abs(_X - view.points[_BRIDGE].real)
    middle = (from_nose[cheek].min() + from_nose[cheek].max()) / 2
    return np.asarray(cheek & (from_nose <= middle))


def _median(plane: Plane, region: Region) -> float:
    """Of the local means, to which nothing outside the region adds."""
    weight = region.astype(np.float32)
    totals = _blurred(plane * weight, _NEIGHBOURHOOD)[region]
    return float(np.median(totals / _blurred(weight, _NEIGHBOURHOOD)[region]))


def _inside(face: Plane, margin: int) -> Region:
    return np.asarray(cv2.erode(face, np.ones((2 * margin + 1,) * 2, np.uint8)) > 0)


def _refined(sources: Plane, moving: Plane, fixed: Plane, inside: Plane) -> Plane:
    """From a guess at where each pixel of `fixed` lies in `moving`, to where flow finds it."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    flow.setPatchStride(4)
    for _ in range(2):
        # Outside the face both pictures are the same, or the background would drag the flow.
        moved = fixed + inside * (_sampled(moving, sources) - fixed)
        shifts = flow.calc(_bytes(fixed), _bytes(moved), np.empty(0, np.float32))
        sources = _sampled(sources, _PLACES + shifts)
    return sources


def _sources_by_mesh(view: _View, target: _View) -> Plane:
    """Each pixel moves as the points nearest to it do."""
    points = target.points[::2]
    squared_distances = np.square(_NODES.real - points.real) + np.square(_NODES.imag - points.imag)
    weights = 1 / np.square(squared_distances + 14)
    shifts = np.einsum("yxp,p->yx", weights, view.points[::2] - points) / weights.sum(axis=2)
    coarse = np.dstack([shifts.real, shifts.imag]).astype(np.float32)
    return np.asarray(_PLACES + cv2.resize(coarse, (_SIZE, _SIZE)))


def _residual(turned: Plane, resting: Plane, region: Region) -> Plane:
    """The turned view's detail, less what the resting view gives under any exposure and blur."""
    detail = _detail(resting)
    blurs = [cv2.blur(detail, size) for size in ((3, 1), (7, 1), (1, 5))]
    terms = np.dstack([detail, *blurs, _detail(resting * resting / 255)])
    wanted = _detail(turned)
    factors = np.linalg.lstsq(terms[region], wanted[region])[0]
    return np.asarray(wanted - terms @ factors)


def _smoothed(grey: Plane) -> Plane:
    return _blurred(grey, 0.6)


def _evenly_lit(grey: Plane) -> Plane:
    smooth = _smoothed(grey)
    detail = smooth - _blurred(smooth, 4)
    contrast = np.sqrt(_blurred(detail * detail, 4)) + 0.3 * detail[25:75, 30:66].std() + 0.5
    return np.asarray(128 + 45 * detail / contrast)


def _detail(grey: Plane) -> Plane:
    return _blurred(grey, _DETAIL[0]) - _blurred(grey, _DETAIL[1])


def _blurred(plane: Plane, sigma: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma))


def _sampled(plane: Plane, sources: Plane, method: int = cv2.INTER_LINEAR) -> Plane:
    x = sources[..., 0]
    y = sources[..., 1]
    return np.asarray(cv2.remap(plane, x, y, method, borderMode=cv2.BORDER_REPLICATE))


def _bytes(plane: Plane) -> NDArray[np.uint8]:
    return np.asarray(plane.clip(0, 255), np.uint8)
