"""From a still, a clip or a camera to one probe, with the liveness checks that were asked for."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from copy import copy
from functools import cached_property, partial

from faceauth._util.parallel import is_in_batch, worked_ahead
from faceauth.errors import ImageError
from faceauth.inference.networks import open_passive
from faceauth.liveness import passive, sessions
from faceauth.liveness.findings import Finding, conclude
from faceauth.liveness.footage import Footage
from faceauth.liveness.passive import PassiveCheck
from faceauth.liveness.response import Response
from faceauth.liveness.sessions import Prompter, Sightings
from faceauth.matching.engine import Engine, Probed
from faceauth.matching.margins import SAME_PERSON_SLACK
from faceauth.matching.protocol import Vector
from faceauth.results import Reason, Unusable
from faceauth.vision.capture import capture
from faceauth.vision.decode import ImageInput, Picture, decode
from faceauth.vision.landmarks import Landmarker
from faceauth.vision.track import Tracker

# Judging a turn takes as long as tracking this many frames. Fewer wait if they are large.
MAX_WAITING_FRAMES = 12
MAX_WAITING_BYTES = 2**24


class Examiner:
    """The liveness models load when they are first needed.

    Frames of one person's clip stay within the slack of `threshold`, even when grimacing.
    """

    def __init__(self, engine: Engine, threshold: float) -> None:
        self.engine = engine
        self.threshold = threshold
        self.same_person = threshold - SAME_PERSON_SLACK
        self.passive_limit = passive.DEFAULT_LIMIT

    @property
    def landmarker(self) -> Landmarker:
        return self.engine.landmarker

    @cached_property
    def passive(self) -> PassiveCheck:
        return PassiveCheck(open_passive(self.engine.runtime))

    @property
    def decoy(self) -> "Examiner":
        return self.using(self.engine.blindfolded())

    def using(self, engine: Engine) -> "Examiner":
        other = copy(self)
        other.engine = engine
        return other

    def for_camera(self, passive_limit: float | None) -> "Examiner":
        """With the limit that was fitted to a camera, if one was."""
        if passive_limit is None:
            return self
        other = copy(self)
        other.passive_limit = passive_limit
        return other

    def load(self, *, video: bool, with_passive: bool) -> None:
        if video:
            _ = self.landmarker
        if with_passive:
            _ = self.passive

    def still(self, image: ImageInput, *, with_passive: bool) -> Finding:
        found = capture(self.engine.detector, image)
        if isinstance(found, Unusable):
            return Finding.unusable(found)
        liveness = None
        if with_passive:
            score = self.passive.score(found.picture.pixels, found.face)
            liveness = passive.verdict([score], self.passive_limit)
            if not liveness.passed:
                return Finding.not_live(liveness)
        return Finding(self.engine.matcher.describe(found), liveness=liveness, crop=found.aligned)

    def stills(self, images: Sequence[ImageInput]) -> list[Finding]:
        return list(map(_finding, self.engine.probe_many(images)))

    def clip(
        self, frames: Iterable[ImageInput], response: Response | None, *, with_passive: bool
    ) -> Finding:
        footage = self._footage(response, with_passive=with_passive)
        self._follow_recording(frames, footage, response)
        return conclude(footage, response)

    def live(
        self,
        frames: Iterable[ImageInput],
        response: Response | None,
        prompt: Prompter,
        *,
        with_passive: bool,
    ) -> Finding:
        """Shows the steps only once a face is steady in view, and stops when they are decided."""
        finding, _ = self._guided(frames, response, prompt, with_passive=with_passive)
        return finding

    def for_live_enrolment(
        self,
        frames: Iterable[ImageInput],
        response: Response,
        prompt: Prompter,
        *,
        with_passive: bool,
    ) -> list[Vector] | Unusable:
        """The challenge's own turns supply the poses."""
        finding, footage = self._guided(frames, response, prompt, with_passive=with_passive)
        return Unusable(finding.reason, finding.flaw) if finding.reason else _varied(footage)

    def for_enrolment(
        self, frames: Iterable[ImageInput], prompt: Prompter | None
    ) -> list[Vector] | Unusable:
        """With a `prompt`, the frames are live: it asks for each side, and stops when it has both."""
        footage = self._footage(None, with_passive=False)
        if prompt:
            sessions.ask_for_poses(self.sightings(frames), footage, prompt)
        else:
            self._follow_recording(frames, footage, None)
        return _varied(footage)

    def sightings(self, frames: Iterable[ImageInput]) -> Sightings:
        return map(Tracker(self.engine.detector, self.landmarker).see, frames)

    def _follow_recording(
        self, frames: Iterable[ImageInput], footage: Footage, response: Response | None
    ) -> None:
        """No prompt waits for these frames, so a second core tracks the face while the first judges it."""
        if self.engine.runtime.thread_count == 1 or is_in_batch():
            sessions.follow_recording(self.sightings(frames), footage, response)
            return
        tracker = Tracker(self.engine.detector, self.landmarker)
        with closing(worked_ahead(tracker.see_decoded, map(decode, frames), _lead)) as sightings:
            sessions.follow_recording(sightings, footage, response)

    def _guided(
        self,
        frames: Iterable[ImageInput],
        response: Response | None,
        prompt: Prompter,
        *,
        with_passive: bool,
    ) -> tuple[Finding, Footage]:
        sightings = self.sightings(frames)
        new_footage = partial(self._footage, response, with_passive=with_passive)
        footage = sessions.wait_for_face(sightings, new_footage, prompt)
        if footage.usable < sessions.STEADY_FRAMES:
            return Finding.unusable(footage.refusal), footage
        so_far = footage.passive_verdict
        if so_far is not None and so_far.failure == "cannot_tell":
            # A camera without colour is turned away before the steps, not after them.
            return Finding.not_live(so_far), footage
        if response:
            sessions.lead_through_steps(sightings, footage, response, prompt)
        return conclude(footage, response), footage

    def _footage(self, response: Response | None, *, with_passive: bool) -> Footage:
        criterion = None
        if with_passive:
            with_turn = response is not None and response.opens_with_turn
            criterion = self.passive.criterion(self.passive_limit, with_turn=with_turn)
        return Footage(self.engine, criterion, self.same_person)


def _lead(picture: Picture) -> int:
    return max(1, min(MAX_WAITING_FRAMES, MAX_WAITING_BYTES // picture.pixels.nbytes))


def _finding(found: Probed) -> Finding:
    if isinstance(found, ImageError):
        return Finding(reason=Reason.UNREADABLE)
    if isinstance(found, Unusable):
        return Finding.unusable(found)
    return Finding(found.vector, crop=found.crop)


def _varied(footage: Footage) -> list[Vector] | Unusable:
    vectors = footage.varied()
    if not footage.one_person:
        return Unusable(Reason.MULTIPLE_FACES)
    return vectors or footage.refusal
