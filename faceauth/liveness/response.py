"""Judges the answer to one challenge, frame by frame."""

from collections.abc import Sequence

from faceauth.liveness.gestures import Gestures, can_start
from faceauth.liveness.sequences import MAX_SLIPS, Pool
from faceauth.liveness.turns import Judged, Verdict
from faceauth.vision.track import Sighting
from faceauth.vocabulary import TURNS, Step

# Each full turn that proves nothing is one more chance for a warp to pass by luck.
MAX_UNPROVEN_TURNS = 3
MAX_WARPED_TURNS = 2

_OPPOSITE = {Step.TURN_LEFT: Step.TURN_RIGHT, Step.TURN_RIGHT: Step.TURN_LEFT}


def mirroring(setting: bool | None, *, in_browser: bool) -> bool | None:
    """The setting describes the home's own cameras. A browser sends what its camera sees."""
    return False if in_browser and setting else setting


class Response:
    """A gesture out of turn is a slip, and so is a break in the track between two steps.

    A live session gives the `pool`, from which a slip redraws the steps that are left. Without
    one, a slip fails. Blinks are never slips, nor is anything before an opening turn or after the
    last step. With `mirrored` unknown, the first turn settles it.
    """

    def __init__(
        self, steps: Sequence[Step], *, mirrored: bool | None, pool: Pool | None = None
    ) -> None:
        self.steps = tuple(steps)
        self.done = 0
        self.slips = 0
        self.failure: str | None = None
        # Whether the step that is wanted was tried, and did not go far enough.
        self.fell_short = False
        self._mirrored = mirrored
        self._pool = pool
        self._gestures: Gestures | None = None
        self._track = 0
        self._unproven_turns = 0
        self._warped_turns = 0

    @property
    def wanted(self) -> Step | None:
        """None once the answer has passed or failed."""
        is_open = self.done < len(self.steps) and not self.failure
        return self.steps[self.done] if is_open else None

    @property
    def passed(self) -> bool:
        return self.done == len(self.steps) and not self.failure

    @property
    def opens_with_turn(self) -> bool:
        return bool(self.steps) and self.steps[0] in TURNS

    @property
    def holding(self) -> bool:
        return self._gestures is not None and self._gestures.holding

    @property
    def turning(self) -> Step | None:
        """The turn that is under way, as the person would name it."""
        turn = self._gestures.turning if self._gestures else None
        if turn is None:
            return None
        is_either_right = self._mirrored is None and self.wanted in TURNS
        return self.wanted if is_either_right else self._as_meant(turn.step)

    def see(self, sighting: Sighting) -> list[Sighting]:
        """Returns the frames that prove the steps which this one completes."""
        if self.wanted is None:
            return []
        if sighting.track != self._track:
            if self.done and self._gestures:
                self._slip("broken_track")
            self._gestures = None
            self._track = sighting.track
        if self._gestures is None:
            if not can_start(sighting):
                return []
            self._gestures = Gestures(sighting)
        return self._weigh(self._gestures.see(sighting, blinks=self.wanted is Step.BLINK))

    def finish(self) -> list[Sighting]:
        """For the end of the frames. Returns the same as `see`."""
        proofs = self._weigh(self._gestures.finish()) if self.wanted and self._gestures else []
        if self.wanted in TURNS and self._warped_turns:
            self.failure = "animated"
        elif self.wanted in TURNS and self.fell_short:
            self.failure = "turn_unproven"
        elif self.wanted:
            self.failure = "steps_missing"
        return proofs

    def take(self, seen: Step) -> bool:
        """Whether a gesture that was proven is the step wanted."""
        wanted = self.wanted
        if seen in TURNS and wanted in TURNS and self._mirrored is None:
            self._mirrored = seen is not wanted
        if self._as_meant(seen) is wanted:
            self.done += 1
            self.fell_short = False
            return True
        is_early = self.done == 0 and wanted in TURNS and seen not in TURNS
        if wanted and seen is not Step.BLINK and not is_early:
            self._slip("wrong_step")
        return False

    def _weigh(self, gestures: list[Judged]) -> list[Sighting]:
        proofs = []
        for gesture in gestures:
            if gesture.verdict is not Verdict.REAL:
                self._doubt(gesture)
            elif self.take(gesture.step):
                proofs.append(gesture.peak)
        return proofs

    def _doubt(self, turn: Judged) -> None:
        if self.wanted not in TURNS:
            return
        self.fell_short = self._mirrored is None or self._as_meant(turn.step) is self.wanted
        self._warped_turns += turn.verdict is Verdict.WARPED
        self._unproven_turns += turn.verdict is not Verdict.SLIGHT
        if self._warped_turns >= MAX_WARPED_TURNS:
            self.failure = "animated"
        elif self._unproven_turns >= MAX_UNPROVEN_TURNS:
            self.failure = "animated" if self._warped_turns else "turn_unproven"

    def _slip(self, failure: str) -> None:
        if self._pool is None or self.slips == MAX_SLIPS:
            self.failure = failure
            return
        self.slips += 1
        self.fell_short = False
        self.steps = self._pool.redraw(self.steps, self.done)

    def _as_meant(self, seen: Step) -> Step:
        return _OPPOSITE.get(seen, seen) if self._mirrored else seen
