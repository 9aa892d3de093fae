"""Follows where each face is from frame to frame, and searches the whole picture only now and then."""

import math
from dataclasses import dataclass

from faceauth.vision.decode import Picture
from faceauth.vision.detect import CROWD_SIDE, FaceFinder
from faceauth.vision.geometry import Face

# A little under the idle rate's interval, so that every idle frame is searched.
SEARCH_SECONDS = 0.45
# Every second search of a large picture is fine enough for the smallest face that can be matched.
FINE_SEARCH_SECONDS = 0.9
FINE_SCALE = 1 / 3
MAX_FINE_SIDE = 1280
# A track outlasts its face by this long.
LOST_SECONDS = 0.7
# How far a face can go between two frames, in its own sizes a second.
MAX_SPEED = 3


@dataclass(slots=True, repr=False, eq=False)
class Track:
    """`precise` says whether the face was last detected from close.

    A track has `jumped` when its face is away from where it was, and so may be someone else's.
    """

    face: Face
    seen_at: float
    precise: bool = False
    jumped: bool = False


class Tracks:
    def __init__(self, detector: FaceFinder) -> None:
        self._detector = detector
        self.alive: list[Track] = []
        self._searched_at = -math.inf
        self._finely_at = -math.inf

    def update(self, picture: Picture, now: float) -> list[Track]:
        """Returns those in this picture, the largest first."""
        found: list[Track] = []
        missing = []
        for track in self.alive:
            if self._follow(track, picture, now, found):
                found.append(track)
            else:
                missing.append(track)
        if missing or not found or now - self._searched_at >= SEARCH_SECONDS:
            for face in self._search(picture, now):
                if not any(face.overlaps(track.face) for track in found):
                    found.append(_continued(missing, face, now))
        self.alive = found + [track for track in missing if now - track.seen_at <= LOST_SECONDS]
        return sorted(found, key=lambda track: -track.face.size)

    def _follow(self, track: Track, picture: Picture, now: float, found: list[Track]) -> bool:
        """By one close look at where the face was, which costs a tenth of a search."""
        face = self._detector.follow(picture.pixels, track.face)
        if face is None or any(face.overlaps(other.face) for other in found):
            return False
        track.face = face
        track.seen_at = now
        track.precise = True
        track.jumped = False
        return True

    def _search(self, picture: Picture, now: float) -> list[Face]:
        self._searched_at = now
        side = CROWD_SIDE
        if now - self._finely_at >= FINE_SEARCH_SECONDS:
            self._finely_at = now
            full_side = max(picture.pixels.shape) * picture.reduction
            side = max(side, min(round(full_side * FINE_SCALE), MAX_FINE_SIDE))
        return self._detector.everyone(picture, side)


def _continued(missing: list[Track], face: Face, now: float) -> Track:
    """Takes from `missing` the nearest track that could have come here, or else starts one."""

    def distance(track: Track) -> float:
        return abs(track.face.centre - face.centre)

    def could_be(track: Track) -> bool:
        reach = MAX_SPEED * (now - track.seen_at) * face.size
        alike = 0.5 < track.face.size / face.size < 2
        return face.overlaps(track.face) or (alike and distance(track) <= reach)

    track = min(filter(could_be, missing), key=distance, default=None)
    if track is None:
        return Track(face, now)
    missing.remove(track)
    track.jumped = not face.overlaps(track.face)
    track.face = face
    track.seen_at = now
    track.precise = False
    return track
