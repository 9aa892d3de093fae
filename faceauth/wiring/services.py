"""Every service of a home. Each is built when first used, so a command loads only what it needs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from faceauth._util.first_use import on_first_use
from faceauth.compliance.retention import Retention

if TYPE_CHECKING:
    from collections.abc import Callable

    from faceauth.access.api_keys import ApiKeys
    from faceauth.access.check_runs import CheckRuns
    from faceauth.access.checks import Checks
    from faceauth.access.links import Links
    from faceauth.access.master_keys import KeyAdmin
    from faceauth.access.sessions import Sessions
    from faceauth.compliance.audit import AuditLog
    from faceauth.compliance.consent import Consents
    from faceauth.compliance.people import People
    from faceauth.compliance.reports import Reports
    from faceauth.compliance.requests import RequestLog
    from faceauth.compliance.rights import Rights
    from faceauth.deployment.active_model import ModelLoader
    from faceauth.deployment.backups import Backups
    from faceauth.deployment.deployment import Deployment
    from faceauth.enrollment.sync import RosterSync
    from faceauth.wiring.faces import FaceServices


class Services:
    def __init__(
        self, deployment: Deployment, loader_for: Callable[[Deployment], ModelLoader] | None = None
    ) -> None:
        """`loader_for` is for `faceauth.testing`, whose faces need no networks."""
        self._loader_for = loader_for
        self.deployment = deployment
        self.retention = Retention(deployment)

    @on_first_use
    def faces(self) -> FaceServices:
        from faceauth.wiring.faces import FaceServices  # NumPy, OpenCV and ONNX Runtime.

        loader = self._loader_for(self.deployment) if self._loader_for else None
        return FaceServices(
            self.deployment, self.retention, lambda: self.consents, lambda: self.people, loader
        )

    @on_first_use
    def audit(self) -> AuditLog:
        from faceauth.compliance.audit import AuditLog

        return AuditLog(self.deployment)

    @on_first_use
    def requests(self) -> RequestLog:
        from faceauth.compliance.requests import RequestLog

        return RequestLog(self.deployment)

    @on_first_use
    def consents(self) -> Consents:
        from faceauth.compliance.consent import Consents

        return Consents(self.deployment, self.retention)

    @on_first_use
    def people(self) -> People:
        from faceauth.compliance.people import People

        return People(self.deployment, self.retention)

    @on_first_use
    def rights(self) -> Rights:
        from faceauth.compliance.rights import Rights

        return Rights(self.deployment, self.people, self.audit)

    @on_first_use
    def reports(self) -> Reports:
        from faceauth.compliance.reports import Reports

        return Reports(self.deployment, self.people, self.requests, self.retention, self.audit)

    @on_first_use
    def roster_sync(self) -> RosterSync:
        from faceauth.enrollment.sync import RosterSync

        return RosterSync(self.deployment)

    @on_first_use
    def master_keys(self) -> KeyAdmin:
        from faceauth.access.master_keys import KeyAdmin

        return KeyAdmin(self.deployment)

    @on_first_use
    def backups(self) -> Backups:
        from faceauth.deployment.backups import Backups

        return Backups(self.deployment.store, self.deployment.settings.home)

    @on_first_use
    def api_keys(self) -> ApiKeys:
        from faceauth.access.api_keys import ApiKeys

        return ApiKeys(self.deployment)

    @on_first_use
    def sessions(self) -> Sessions:
        from faceauth.access.sessions import Sessions

        return Sessions(self.deployment)

    @on_first_use
    def links(self) -> Links:
        from faceauth.access.links import Links

        return Links(
            self.deployment, self.consents, self.people, self.rights, lambda: self.faces.enroller
        )

    @on_first_use
    def checks(self) -> Checks:
        from faceauth.access.checks import Checks

        return Checks(self.deployment)

    @on_first_use
    def check_runs(self) -> CheckRuns:
        from faceauth.access.check_runs import CheckRuns

        return CheckRuns(
            self.deployment, self.consents, lambda: self.faces.verifier, lambda: self.faces.enroller
        )
