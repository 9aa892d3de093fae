"""Answers one watcher's questions from the store, with the model that is active at each frame."""

from collections.abc import Callable, Iterable

from faceauth.compliance.expression import ExpressionCheck
from faceauth.decisions.decider import Decider
from faceauth.decisions.request import Anyone, Checks, Examined, Request
from faceauth.deployment import camera_limits
from faceauth.deployment.active_model import ActiveModel, ModelLoader
from faceauth.deployment.deployment import Deployment
from faceauth.expressions.readings import Reading
from faceauth.liveness.findings import Finding
from faceauth.privacy import eligibility
from faceauth.vault import people
from faceauth.vault.transaction import Transaction
from faceauth.vision.capture import Capture
from faceauth.vocabulary import Scope
from faceauth.watch.presentations import Standard, standard_of


class StoreJudge:
    def __init__(
        self,
        deployment: Deployment,
        loader: ModelLoader,
        decider: Decider,
        expressions: ExpressionCheck | None,
        checks: Checks,
        device: str,
    ) -> None:
        self._deployment = deployment
        self._loader = loader
        self._decider = decider
        self._expressions = expressions
        self._analyst = expressions.analyst() if expressions else None
        self._checks = checks
        self._device = device
        self._model: ActiveModel | None = None
        self._version_read: object = None
        self.standard: Standard | None = None

    @property
    def rule(self) -> tuple[str, float] | None:
        """The name and the threshold of the model that was last read."""
        return (self._model.name, self._model.threshold) if self._model else None

    def refresh(self, members: Iterable[str]) -> list[str]:
        """Reads the active model, and returns those who may no longer be recognised."""
        store = self._deployment.store
        # Access can also end with time alone, so it is read again each second.
        version = (store.version(), store.clock().replace(microsecond=0))
        if self._model and version == self._version_read:
            return []
        self._version_read = version
        with self._deployment.transaction(durable=False) as txn:
            models = self._deployment.models
            # A subspace may be destroyed, or fitted and not yet calibrated.
            if models.is_ready(txn.state) and models.threshold_if_any(txn.state) is not None:
                self._model = self._loader.active(txn)
                limit = camera_limits.limit_of(txn, self._device)
                self.standard = standard_of(
                    self._model.examiner, limit, with_passive=self._checks.passive
                )
            else:
                self.rest()
            return [name for name in members if not self._may_stay(txn, name)]

    def rest(self) -> None:
        """Lets go of the model, which may be destroyed while nobody is in view."""
        self._model = None
        self.standard = None

    def recognise(self, finding: Finding, is_news: Callable[[str | None], bool]) -> str | None:
        if self._model is None:
            return None
        media = Examined(finding, self._model.name)
        request = Request("watch", Anyone(is_news), media, self._checks, self._device)
        return self._decider.decide(request).subject_id

    def read_expression(self, name: str, capture: Capture) -> Reading | None:
        if not (self._expressions and self._analyst):
            return None
        with self._deployment.transaction(durable=False) as txn:
            allowed = self._expressions.allows(txn, name)
        return self._analyst.read_face(capture) if allowed else None

    def _may_stay(self, txn: Transaction, name: str) -> bool:
        entry = people.load(txn, txn.keys.lookup(name))
        if entry is None or self._model is None:
            return False
        rules = self._deployment.rules
        model = self._model.name
        return not eligibility.match_refusal(entry.person, Scope.IDENTIFY, rules, txn.time, model)
