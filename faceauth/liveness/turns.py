"""Follows a head as it turns away and back, and judges whether a head or a picture did so."""

from collections import deque
from enum import Enum, auto
from typing import NamedTuple

from faceauth.liveness.flatness import MAX_LEAP, Difference
from faceauth.liveness.novelty import Pair, novelty
from faceauth.vision.landmarks import Mesh
from faceauth.vision.track import Sighting
from faceauth.vocabulary import Step

# In degrees from rest. Under the first a head is still, and under the second it has come back.
STILL = 3
BEGUN = 10
# A turn can count from the first of these, and the person is told to stop at the second.
MIN_TURN = 22
AMPLE_TURN = 32
# Further round, the mesh no longer follows the face.
MAX_EVIDENCE = 43
# Optical flow measures the nose's parallax best over about this angle, from rest or from these.
PARALLAX_TURN = 14
PARALLAX_STARTS = (5, 12, 20)
PARALLAX = (0.015, 0.12)
# For each degree, a real turn shows more novelty than the first, and a warp less than the second.
# A turn that is short of ample must show as much as an ample one.
MIN_NOVELTY = 0.0011
WARP_NOVELTY = 0.0004
# In degrees. Two turned views that are further apart share few new pixels even in a real turn.
# It is then called a warp only if one view alone, noise and all, shows too few.
MAX_PAIR_GAP = 10

_RESTING_FRAMES = 3
_SETTLING_FRAMES = 5
_SETTLED_DEGREES = 1.5
_DEGREES_PER_VIEW = 2


class Verdict(Enum):
    REAL = auto()
    WARPED = auto()
    UNPROVEN = auto()
    # Too small or too quick to be measured.
    SLIGHT = auto()


class Judged(NamedTuple):
    """`peak` is the frame that the verdict rests on."""

    step: Step
    verdict: Verdict
    peak: Sighting


class Turn:
    """One movement to one side, named as an unmirrored camera sees it."""

    def __init__(self, resting: tuple[Mesh, ...], first: Sighting) -> None:
        self._resting = resting
        self._rest_yaw = resting[-1].yaw
        self._sign = 1 if first.mesh.yaw > self._rest_yaw else -1
        self._views: dict[int, Mesh] = {}
        self._peak = first
        self._last = 0.0
        self._leap = 0.0
        self.step = Step.TURN_LEFT if self._sign > 0 else Step.TURN_RIGHT
        self.furthest = 0.0

    def degrees(self, mesh: Mesh) -> float:
        return self._sign * (mesh.yaw - self._rest_yaw)

    def add(self, sighting: Sighting) -> None:
        degrees = self.degrees(sighting.mesh)
        self.furthest = max(self.furthest, degrees)
        self._leap = max(self._leap, degrees - self._last)
        self._last = degrees
        self._views[int(degrees // _DEGREES_PER_VIEW)] = sighting.mesh
        if self.degrees(self._peak.mesh) < degrees <= MAX_EVIDENCE:
            self._peak = sighting

    def judge(self) -> Judged:
        return Judged(self.step, self._verdict(), self._peak)

    def _verdict(self) -> Verdict:
        degrees = self.degrees(self._peak.mesh)
        second = self._second_pair(degrees)
        is_cut = self._leap > MAX_LEAP * self.furthest
        if not MIN_TURN <= degrees <= MAX_EVIDENCE or is_cut or second is None:
            return Verdict.SLIGHT
        first = Pair(self._resting[-1], self._peak.mesh)
        per_degree = novelty(first, second) / max(degrees, AMPLE_TURN)
        if per_degree >= MIN_NOVELTY and self._shows_parallax():
            return Verdict.REAL
        if per_degree >= WARP_NOVELTY or degrees < AMPLE_TURN:
            return Verdict.UNPROVEN
        other = self.degrees(second.turned)
        is_comparable = degrees - MAX_PAIR_GAP <= other <= MAX_EVIDENCE
        if is_comparable or novelty(first, first) / degrees < MIN_NOVELTY:
            return Verdict.WARPED
        return Verdict.UNPROVEN

    def _second_pair(self, peak: float) -> Pair | None:
        """Near the first pair's poses, but not at them: one frame shown twice has the same noise."""
        others = [
            mesh
            for mesh in self._nearest(peak)
            if self.degrees(mesh) >= PARALLAX_TURN
            and abs(self.degrees(mesh) - peak) >= _DEGREES_PER_VIEW
        ]
        if not others:
            return None
        beside_rest = (
            mesh
            for mesh in self._nearest(0)
            if _DEGREES_PER_VIEW <= abs(self.degrees(mesh)) <= 2 * STILL
        )
        return Pair(next(beside_rest, self._resting[0]), others[0])

    def _shows_parallax(self) -> bool:
        """A fade into another photo has new pixels too, but no nose that moves before the cheeks."""
        starts = [self._resting[-1]] + [self._nearest(degrees)[0] for degrees in PARALLAX_STARTS]
        for start in starts:
            end = self._nearest(self.degrees(start) + PARALLAX_TURN)[0]
            difference = Difference(start, end)
            sideways = self._sign * difference.parallax
            if PARALLAX[0] <= sideways <= PARALLAX[1] and difference.is_same_picture:
                return True
        return False

    def _nearest(self, degrees: float) -> list[Mesh]:
        return sorted(self._views.values(), key=lambda mesh: abs(self.degrees(mesh) - degrees))


class Turns:
    """Rest is where the head last faced the camera. Coming round to the camera is no turn."""

    def __init__(self, first: Mesh) -> None:
        self._resting = deque([first], maxlen=_RESTING_FRAMES)
        self._yaws: deque[float] = deque(maxlen=_SETTLING_FRAMES)
        self._rest_yaw = first.yaw
        self._turn: Turn | None = None

    @property
    def begun(self) -> Turn | None:
        return self._turn if self._turn and self._turn.furthest >= BEGUN else None

    def degrees(self, mesh: Mesh) -> float:
        return abs(mesh.yaw - self._rest_yaw)

    def see(self, sighting: Sighting) -> Judged | None:
        """The turn that this frame ends."""
        mesh = sighting.mesh
        judged = None
        if self._turn and self._is_over(self._turn, mesh):
            self._turn.add(sighting)
            judged = self.finish()
        self._yaws.append(mesh.yaw)
        if self._has_settled(mesh) or (self._turn is None and self._has_come_round(mesh)):
            self._turn = None
            self._rest_yaw = mesh.yaw
        if self.degrees(mesh) >= STILL:
            self._turn = self._turn or Turn(tuple(self._resting), sighting)
            self._turn.add(sighting)
        elif sighting.is_frontal:
            self._resting.append(mesh)
        return judged

    def finish(self) -> Judged | None:
        ended = self.begun
        self._turn = None
        return ended.judge() if ended else None

    def _has_settled(self, mesh: Mesh) -> bool:
        """Nobody comes back to exactly the pose that they left."""
        is_still = max(self._yaws) - min(self._yaws) < _SETTLED_DEGREES
        is_near = abs(mesh.yaw) < BEGUN and self.begun is None
        return len(self._yaws) == _SETTLING_FRAMES and is_still and is_near

    def _has_come_round(self, mesh: Mesh) -> bool:
        same_side = mesh.yaw * self._rest_yaw >= 0 or abs(mesh.yaw) < STILL
        return same_side and abs(mesh.yaw) < abs(self._rest_yaw)

    def _is_over(self, turn: Turn, mesh: Mesh) -> bool:
        back = BEGUN if turn.furthest >= BEGUN + STILL else STILL
        return turn.degrees(mesh) < back
