"""From what an admitted request shows to a finding. It holds no lock and reads no record."""

import time
from collections.abc import Sequence

from faceauth._util import forks
from faceauth._util.parallel import in_parallel
from faceauth.decisions.request import Examined, Live, Recording, Request, Still
from faceauth.decisions.stages import Admission, Examination, Ticket
from faceauth.errors import ImageError
from faceauth.liveness.examiner import Examiner
from faceauth.liveness.findings import Finding
from faceauth.liveness.prompting import PromptRelay
from faceauth.liveness.response import Response, mirroring
from faceauth.liveness.sequences import pool_for
from faceauth.locales.phrases import Phrases
from faceauth.results import Reason
from faceauth.settings import Settings
from faceauth.vision.cameras import for_seconds, opened
from faceauth.vision.sources import frames_of
from faceauth.vocabulary import Scope


class MediaExaminer:
    def __init__(self, settings: Settings, phrases: Phrases) -> None:
        self._settings = settings
        self._phrases = phrases

    def examine_all(self, admissions: Sequence[Admission]) -> list[Examination]:
        """In order. All were admitted in one transaction, and so share a model."""
        if any(isinstance(each.request.media, Live) for each in admissions):
            return self._examine_all(admissions)  # A fork does not wait for a person at a camera.
        with forks.busy:
            return self._examine_all(admissions)

    def _examine_all(self, admissions: Sequence[Admission]) -> list[Examination]:
        if len(admissions) == 1:
            return [self.examine(admissions[0])]
        examiner = admissions[0].model.examiner
        stills = {
            index: each.request.media.image
            for index, each in enumerate(admissions)
            if isinstance(each.request.media, Still) and _is_plain(each)
        }
        if len(stills) < sum(isinstance(each.answer, Ticket) for each in admissions):
            return in_parallel(self.examine, admissions, examiner.engine.runtime.workers)
        findings = dict(zip(stills, examiner.stills(list(stills.values())), strict=True))
        return [Examination(findings.get(index, Finding())) for index in range(len(admissions))]

    def examine(self, admission: Admission) -> Examination:
        request = admission.request
        if isinstance(request.media, Examined) and request.media.model != admission.model.name:
            return Examination(Finding(reason=Reason.OUTDATED_TEMPLATE))
        examiner = admission.model.examiner.for_camera(admission.passive_limit)
        if not isinstance(admission.answer, Ticket):
            if not (request.concealed and request.scope is Scope.VERIFY):
                return Examination()
            # So that its hint and its timing are those of anyone else's picture.
            examiner = examiner.decoy
        start = time.monotonic()
        prompts = PromptRelay(
            self._phrases, request.media.on_prompt if isinstance(request.media, Live) else None
        )
        response = self._response(admission)
        try:
            finding = _find(examiner, request, response, prompts, self._settings.rotate)
        except Exception as error:
            if not (request.in_batch and isinstance(error, ImageError)):
                return Examination(Finding(), prompts.steps_shown, time.monotonic() - start, error)
            finding = Finding(reason=Reason.UNREADABLE)
        seconds = time.monotonic() - start
        return Examination(finding, prompts.steps_shown, seconds, steps_missed=_missed(response))

    def _response(self, admission: Admission) -> Response | None:
        if not admission.request.checks.challenge:
            return None
        media = admission.request.media
        is_live = isinstance(media, Live)
        in_browser = isinstance(media, Live) and media.in_browser
        mirrored = mirroring(self._settings.mirrored, in_browser=in_browser)
        if isinstance(admission.answer, Ticket):
            return Response(admission.answer.steps, mirrored=mirrored, pool=admission.answer.pool)
        pool = pool_for((), mirrored=mirrored)
        return Response(pool.draw(), mirrored=mirrored, pool=pool if is_live else None)


def _find(
    examiner: Examiner,
    request: Request,
    response: Response | None,
    prompts: PromptRelay,
    rotate: int,
) -> Finding:
    passive = request.checks.passive
    match request.media:
        case Still(image) if response is None:
            return examiner.still(image, with_passive=passive)
        case Still(image):
            return examiner.clip([image], response, with_passive=passive)
        case Recording(clip):
            return examiner.clip(frames_of(clip), response, with_passive=passive)
        case Live(camera, timeout):
            with opened(camera, rotate) as source:
                frames = for_seconds(source, timeout)
                return examiner.live(frames, response, prompts, with_passive=passive)
        case Examined(finding):
            return finding


def _missed(response: Response | None) -> str | None:
    """Never that the steps looked animated, which would help whoever animates them."""
    failure = response.failure if response else None
    return None if failure == "animated" else failure


def _is_plain(admission: Admission) -> bool:
    checks = admission.request.checks
    return isinstance(admission.answer, Ticket) and not (checks.passive or checks.challenge)
