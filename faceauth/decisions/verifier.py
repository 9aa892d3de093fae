"""The ways in which a trusted caller asks for a decision, and is told its reason."""

from collections.abc import Callable, Iterable

from faceauth._util.parallel import chunks
from faceauth.decisions import arguments
from faceauth.decisions.challenges import Challenges
from faceauth.decisions.decider import Decider
from faceauth.decisions.request import Anyone, ById, Checks, Claim, Live, Request
from faceauth.decisions.stages import Outcome
from faceauth.deployment.deployment import Deployment
from faceauth.errors import InputError
from faceauth.results import Challenge, Prompt, Result
from faceauth.vision.cameras import CameraInput
from faceauth.vision.decode import ImageInput
from faceauth.vision.sources import Clip

MAX_CAMERA_SECONDS = 120
BROWSER_SECONDS = 45
CLAIMS_PER_BATCH = 256


class Verifier:
    def __init__(self, deployment: Deployment, decider: Decider, challenges: Challenges) -> None:
        self._deployment = deployment
        self._decider = decider
        self._challenges = challenges

    def verify(
        self,
        subject_id: object,
        image: ImageInput | Clip,
        device: str | None,
        liveness: bool,
        challenge: Challenge | str | None,
    ) -> Result:
        claim = arguments.id_claim(self._deployment, subject_id)
        return self._present("verify", claim, image, device, liveness, challenge)

    def verify_badge(
        self,
        badge: str,
        image: ImageInput | Clip,
        device: str | None,
        liveness: bool,
        challenge: Challenge | str | None,
    ) -> Result:
        claim = arguments.badge_claim(self._deployment, badge)
        return self._present("verify_badge", claim, image, device, liveness, challenge)

    def identify(self, image: ImageInput | Clip, device: str | None, liveness: bool) -> Result:
        return self._present("identify", Anyone(), image, device, liveness, None)

    def verify_many(
        self, claims: Iterable[tuple[object, ImageInput]], device: str | None, liveness: bool
    ) -> list[Result]:
        door = arguments.device_name(device)
        checks = arguments.checks_of(liveness)
        results = []
        for batch in chunks(claims, CLAIMS_PER_BATCH):
            requests = [
                Request(
                    "verify",
                    arguments.id_claim(self._deployment, subject_id),
                    arguments.media_of(image, in_batch=True),
                    checks,
                    door,
                    in_batch=True,
                )
                for subject_id, image in batch
            ]
            outcomes = self._decider.decide_all(requests)
            results += [outcome.result(self._deployment.phrases) for outcome in outcomes]
        return results

    def challenge(self, subject_id: object, badge: str | None, device: str | None) -> Challenge:
        claim = arguments.either_claim(self._deployment, subject_id, badge)
        return self._challenges.draw(claim, arguments.device_name(device))

    def authenticate(
        self,
        subject_id: object,
        camera: CameraInput,
        on_prompt: Callable[[Prompt], object] | None,
        *,
        badge: str | None,
        timeout: float,
        challenge: bool,
        liveness: bool,
        device: str | None,
    ) -> Result:
        if not 0 < timeout <= MAX_CAMERA_SECONDS:
            raise InputError(f"timeout must be above 0 and at most {MAX_CAMERA_SECONDS} seconds")
        request = Request(
            "authenticate",
            arguments.either_claim(self._deployment, subject_id, badge),
            Live(camera, timeout, on_prompt),
            Checks(passive=liveness, challenge=challenge),
            arguments.device_name(device),
        )
        return self._decider.decide(request).result(self._deployment.phrases)

    def in_browser(
        self,
        subject_id: object,
        frames: Iterable[ImageInput],
        on_prompt: Callable[[Prompt], object],
        device: str,
        *,
        has_signed: bool,
    ) -> Outcome:
        """A live challenge that runs alike whether or not the person can be verified."""
        subject = self._deployment.subject(subject_id)
        request = Request(
            "authenticate",
            ById(subject.name, subject.lookup, has_signed),
            Live(frames, BROWSER_SECONDS, on_prompt, in_browser=True),
            Checks(challenge=True),
            device,
            concealed=True,
        )
        return self._decider.decide(request)

    def _present(
        self,
        action: str,
        claim: Claim,
        image: ImageInput | Clip,
        device: str | None,
        liveness: bool,
        challenge: Challenge | str | None,
    ) -> Result:
        request = Request(
            action,
            claim,
            arguments.media_of(image),
            arguments.checks_of(liveness, challenge),
            arguments.device_name(device),
        )
        return self._decider.decide(request).result(self._deployment.phrases)
