"""The MiniFASNet pair, which looks for the signs of a print or a screen round a face."""

import statistics
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from faceauth.inference.session import Session
from faceauth.liveness.views import Views, equalised
from faceauth.results import Liveness
from faceauth.vision.decode import Pixels
from faceauth.vision.geometry import Face

# The scale of the crops that the first model was trained on.
WIDE = 2.7
# The least mean score of a live face, for a camera with no limit of its own.
DEFAULT_LIMIT = 1.9
# The same for `screen_score`.
SCREEN_LIMIT = 1.1
# A face that fills the frame hides the edge of a print or a screen, so it must score higher: by
# nothing when the frame is this many times the face's size, and by the whole penalty at that many.
AMPLE_ROOM = 1.8
TIGHT_ROOM = 1.5
CLOSE_PENALTY = 0.5
# Grey and infrared pictures, tinted or not, vary along one line of colour, and less than this off it.
MIN_COLOUR = 1.2


class Criterion(NamedTuple):
    """How each frame of a presentation is scored, and the least mean score that passes."""

    score: Callable[[Pixels, Face], float | None]
    limit: float


class PassiveCheck:
    def __init__(self, sessions: Sequence[Session]) -> None:
        self._v2, self._v1se = sessions

    def criterion(self, limit: float, *, with_turn: bool) -> Criterion:
        """For a camera with that limit, alone or beside a challenge that asks for a turn.

        A camera's limit is fitted to `score`, so it may raise that of `screen_score` but not lower it.
        """
        if with_turn:
            return Criterion(self.screen_score, SCREEN_LIMIT + max(0, limit - DEFAULT_LIMIT))
        return Criterion(self.score, limit)

    def score(self, pixels: Pixels, face: Face) -> float | None:
        """The log-odds of a live face, or None for a picture without colour.

        The makers' one wide crop for each model ranks faces well for one camera, but its scores
        shift between cameras. The mean of these views shifts less.
        """
        return _Frame(self._v2, self._v1se, pixels, face).score()

    def screen_score(self, pixels: Pixels, face: Face) -> float | None:
        """The same, for a face that other evidence shows is no print.

        What is left is a video on a screen, which the wide views tell with fewer people refused.
        """
        return _Frame(self._v2, self._v1se, pixels, face).screen_score()

    def blended_score(self, pixels: Pixels, face: Face) -> float | None:
        """For a low limit, at which `score` alone ranks some videos on a phone above some people."""
        frame = _Frame(self._v2, self._v1se, pixels, face)
        strict = frame.score()
        lenient = None if strict is None else frame.screen_score()
        return None if strict is None or lenient is None else (2 * strict + lenient) / 3


class _Frame:
    """One face's scores. The view that both use goes through the network once."""

    def __init__(self, v2: Session, v1se: Session, pixels: Pixels, face: Face) -> None:
        self._v2 = v2
        self._v1se = v1se
        self._views = Views(pixels, face)
        self._reflected = self._views.reflected(WIDE)
        self._room = room_round(pixels, face)

    def score(self) -> float | None:
        views = self._views
        tall = views.tall(WIDE)
        if not _has_colour(tall):
            return None
        odds = (
            _log_odds(self._v2, self._reflected),
            self._exposed_odds,
            _log_odds(self._v2, views.exposed(tall)),
            _log_odds(self._v2, views.exposed(views.square(1.4))),
            _log_odds(self._v1se, views.exposed(views.square(1.25))),
        )
        penalty = np.interp(self._room, (TIGHT_ROOM, AMPLE_ROOM), (CLOSE_PENALTY, 0))
        return statistics.fmean(odds) - float(penalty)

    def screen_score(self) -> float | None:
        square = self._views.square(WIDE)
        if not _has_colour(square):
            return None
        odds = (
            _log_odds(self._v2, square),
            _log_odds(self._v2, equalised(square)),
            self._exposed_odds,
        )
        return statistics.fmean(odds)

    @cached_property
    def _exposed_odds(self) -> float:
        return _log_odds(self._v2, self._views.exposed(self._reflected))


def verdict(scores: Collection[float | None], limit: float = DEFAULT_LIMIT) -> Liveness:
    """Judges the scores of one presentation by their mean, if at least half of them are known."""
    known = [score for score in scores if score is not None]
    if not known or 2 * len(known) < len(scores):
        return Liveness(False, ("passive",), "cannot_tell")
    mean = statistics.fmean(known)
    passed = mean >= limit
    return Liveness(passed, ("passive",), None if passed else "passive", mean)


def room_round(pixels: Pixels, face: Face) -> float:
    """How many times the face's box fits the frame, the way in which it fits least."""
    width, height = face.box
    return float(min(pixels.shape[1] / width, pixels.shape[0] / height))


def _log_odds(session: Session, crop: Pixels) -> float:
    logits = session.run(crop.transpose(2, 0, 1)[None].astype(np.float32))[0][0]
    return float(logits[1] - np.logaddexp(logits[0], logits[2]))


def _has_colour(crop: Pixels) -> bool:
    return bool(np.linalg.eigvalsh(np.cov(crop.reshape(-1, 3).T))[1] >= MIN_COLOUR**2)
