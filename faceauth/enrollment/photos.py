"""From the photos or the video of someone who may enrol, to vectors."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from faceauth._util import forks
from faceauth.deployment.active_model import ActiveModel, ModelLoader
from faceauth.deployment.deployment import Deployment, Subject
from faceauth.enrollment.permission import require_enrollable
from faceauth.errors import EnrollmentError, ImageError, InputError
from faceauth.liveness.prompting import PromptRelay
from faceauth.liveness.response import Response, mirroring
from faceauth.liveness.sequences import pool_for
from faceauth.matching.engine import Described
from faceauth.matching.scoring import Samples
from faceauth.results import PhotoReport, Prompt, Unusable
from faceauth.vision.cameras import Camera, for_seconds
from faceauth.vision.decode import ImageInput
from faceauth.vision.media import is_encoded, is_path, loaded
from faceauth.vision.sources import Clip, frames_of, is_video

MAX_PHOTOS = 100
CAMERA_SECONDS = 10
CHALLENGE_SECONDS = 45


@dataclass(frozen=True, slots=True, repr=False)
class Photos:
    """`usable` gives the place in `reports` of each of the `samples`."""

    model: ActiveModel
    reports: tuple[PhotoReport, ...]
    usable: tuple[int, ...]
    samples: Samples


class Describer:
    def __init__(self, deployment: Deployment, loader: ModelLoader) -> None:
        self._deployment = deployment
        self._loader = loader

    def describe(self, subject: Subject, images: ImageInput | Iterable[ImageInput]) -> Photos:
        listed = as_list(images)
        if len(listed) == 1 and is_video(listed[0]):
            return self.describe_video(subject, listed[0], None)  # type: ignore[arg-type]
        require_enrollable(self._deployment, subject)
        model = self._loader.current()
        with forks.busy:
            return self.gather(
                model, listed, map(model.examiner.engine.enrolling().describe, listed)
            )

    def gather(
        self, model: ActiveModel, images: Sequence[ImageInput], described: Iterable[Described]
    ) -> Photos:
        reports = []
        vectors = {}
        for index, (image, found) in enumerate(zip(images, described, strict=True)):
            if isinstance(found, ImageError):
                raise found
            label = str(image) if is_path(image) else f"photo {index + 1}"
            if isinstance(found, Unusable):
                reports.append(self._unusable(label, found))
            else:
                reports.append(PhotoReport(label, False))
                vectors[index] = found
        if not vectors:
            causes = dict.fromkeys(f"{each.reason}: {each.hint}" for each in reports)
            raise EnrollmentError(f"no photo is usable ({'; '.join(causes)})", reports)
        likenesses = model.examiner.engine.likenesses([images[index] for index in vectors])
        samples = Samples(list(vectors.values()), likenesses)
        return Photos(model, tuple(reports), tuple(vectors), samples)

    def describe_video(
        self,
        subject: Subject,
        source: Clip | Camera,
        on_prompt: Callable[[Prompt], object] | None,
        *,
        challenge: bool = False,
        in_browser: bool = False,
    ) -> Photos:
        deployment = self._deployment
        settings = deployment.settings
        person = require_enrollable(deployment, subject).person
        passive = challenge and (
            settings.passive_liveness or "passive" in deployment.rules.liveness
        )
        self._loader.load(video=True, passive=passive)
        model = self._loader.current()
        examiner = model.examiner.using(model.examiner.engine.enrolling())
        prompts = PromptRelay(deployment.phrases, on_prompt)
        frames = source if isinstance(source, Camera) else frames_of(source)
        if challenge:
            mirrored = mirroring(settings.mirrored, in_browser=in_browser)
            pool = pool_for(person.left_out or (), mirrored=mirrored)
            found = examiner.for_live_enrolment(
                for_seconds(frames, CHALLENGE_SECONDS),
                Response(pool.draw(), mirrored=mirrored, pool=pool),
                prompts,
                with_passive=passive,
            )
        elif isinstance(source, Camera):
            found = examiner.for_enrolment(for_seconds(frames, CAMERA_SECONDS), prompts)
        else:
            found = examiner.for_enrolment(frames, None)
        if isinstance(found, Unusable):
            report = self._unusable("the video", found)
            raise EnrollmentError(
                f"the video is not usable ({report.reason}: {report.hint})", [report]
            )
        places = tuple(range(len(found)))
        reports = tuple(PhotoReport(f"chosen frame {place + 1}", False) for place in places)
        return Photos(model, reports, places, Samples(found, tracked=True))

    def _unusable(self, label: str, found: Unusable) -> PhotoReport:
        hint = self._deployment.phrases.hint(found.flaw or found.reason)
        return PhotoReport(label, False, found.reason, hint)


def as_list(images: ImageInput | Iterable[ImageInput]) -> list[ImageInput]:
    single = is_encoded(images) or hasattr(images, "dtype")
    many: list[Any] = [images]
    if isinstance(images, Iterable) and not single:
        many = list(islice(images, MAX_PHOTOS + 1))
    if not 0 < len(many) <= MAX_PHOTOS:
        raise InputError(f"give between 1 and {MAX_PHOTOS} photos")
    return [loaded(each) for each in many]
