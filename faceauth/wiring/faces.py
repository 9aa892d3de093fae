"""The services that look at faces. Those that a door does not need are built when asked for."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from faceauth._util.extras import needing
from faceauth._util.first_use import on_first_use
from faceauth.decisions.admission import Admitter
from faceauth.decisions.challenges import Challenges
from faceauth.decisions.decider import Decider
from faceauth.decisions.doors import Door
from faceauth.decisions.examination import MediaExaminer
from faceauth.decisions.search import Searcher
from faceauth.decisions.settlement import Settler
from faceauth.decisions.verifier import Verifier
from faceauth.deployment.active_model import ModelLoader
from faceauth.results import Reason

if TYPE_CHECKING:
    from faceauth.calibration.calibrator import Calibrator
    from faceauth.calibration.cameras import CameraFitter
    from faceauth.calibration.fitting import Fitter
    from faceauth.compliance.consent import Consents
    from faceauth.compliance.expression import ExpressionCheck
    from faceauth.compliance.people import People
    from faceauth.compliance.retention import Retention
    from faceauth.deployment.deployment import Deployment
    from faceauth.enrollment.bulk import BulkEnroller
    from faceauth.enrollment.duplicates import Duplicates
    from faceauth.enrollment.enroller import Enroller
    from faceauth.enrollment.photos import Describer
    from faceauth.watch.watcher import Watcher


class FaceServices:
    def __init__(
        self,
        deployment: Deployment,
        retention: Retention,
        consents: Callable[[], Consents],
        people: Callable[[], People],
        loader: ModelLoader | None,
    ) -> None:
        self._deployment = deployment
        self._retention = retention
        self._consents = consents
        self._people = people
        self.loader = loader or ModelLoader(deployment)
        self._admitter = Admitter(deployment, self.loader)
        self._challenges = Challenges(deployment, self._admitter)
        self.decider = Decider(
            self._admitter,
            MediaExaminer(deployment.settings, deployment.phrases),
            Searcher(deployment),
            Settler(deployment),
            retention,
        )
        self.verifier = Verifier(deployment, self.decider, self._challenges)

    def door(
        self, name: str, liveness: str, on_reason: Callable[[Reason], object] | None = None
    ) -> Door:
        """`on_reason` is for the operator's counts. The device must never see what it is given."""
        return Door(self._deployment, self.decider, self._challenges, name, liveness, on_reason)

    @on_first_use
    def duplicates(self) -> Duplicates:
        from faceauth.enrollment.duplicates import Duplicates

        return Duplicates(self._deployment, self.loader)

    @on_first_use
    def enroller(self) -> Enroller:
        from faceauth.enrollment.enroller import Enroller

        return Enroller(self._deployment, self._describer, self.duplicates, self._retention)

    @on_first_use
    def bulk(self) -> BulkEnroller:
        from faceauth.enrollment.bulk import BulkEnroller

        return BulkEnroller(
            self._deployment,
            self._consents(),
            self._people(),
            self.loader,
            self._describer,
            self.enroller,
        )

    @on_first_use
    def _describer(self) -> Describer:
        from faceauth.enrollment.photos import Describer

        return Describer(self._deployment, self.loader)

    @property
    def expressions(self) -> ExpressionCheck:
        from faceauth.compliance.expression import ExpressionCheck

        return ExpressionCheck(self._deployment, self.loader)

    @property
    def watcher(self) -> Watcher:
        from faceauth.watch.watcher import Watcher

        return Watcher(
            self._deployment, self.loader, self._admitter, self.decider, self.expressions
        )

    @property
    def calibrator(self) -> Calibrator:
        with needing("eval"):
            from faceauth.calibration.calibrator import Calibrator

        return Calibrator(self._deployment, self.loader)

    @property
    def cameras(self) -> CameraFitter:
        from faceauth.calibration.cameras import CameraFitter

        return CameraFitter(self._deployment, self.loader)

    @property
    def fitter(self) -> Fitter:
        with needing("eval"):
            from faceauth.calibration.fitting import Fitter

        return Fitter(self._deployment, self.loader)
