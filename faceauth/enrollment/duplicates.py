"""One face, one ID: searches the enrolled for a face that is being enrolled, or for each other's."""

from collections.abc import Iterator
from dataclasses import dataclass

from faceauth.deployment import registry
from faceauth.deployment.active_model import ActiveModel, ModelLoader
from faceauth.deployment.deployment import Deployment, Subject
from faceauth.errors import DuplicateFaceError, SettingsError
from faceauth.matching.index import TemplateIndex
from faceauth.matching.protocol import Vector
from faceauth.matching.templates import from_bytes
from faceauth.privacy import eligibility
from faceauth.results import PhotoReport
from faceauth.vault import queries, template_rows
from faceauth.vault.people import Entry
from faceauth.vault.timeline import Time
from faceauth.vault.transaction import Transaction
from faceauth.vocabulary import Scope


@dataclass(frozen=True, slots=True)
class DuplicatePair:
    first: str
    second: str
    score: float


@dataclass(frozen=True, slots=True)
class DuplicateReport:
    """The `pairs` of IDs that have one face, the surest first, and how many people were searched."""

    pairs: tuple[DuplicatePair, ...]
    searched: int
    unsearched: int


@dataclass(frozen=True, slots=True, repr=False)
class Suspects:
    """Those of the `searched` others whose face may be the same, as of the store's `revision`."""

    lookups: list[bytes]
    threshold: float
    searched: int
    revision: int


@dataclass(frozen=True, slots=True, repr=False)
class _Searchable:
    key: int
    name: str
    template: Vector


class Duplicates:
    def __init__(self, deployment: Deployment, loader: ModelLoader) -> None:
        self._deployment = deployment
        self._rules = deployment.rules
        self._loader = loader

    def suspects(self, subject: Subject, model: ActiveModel, template: Vector) -> Suspects | None:
        """None if this face may not be searched for. Call it outside any transaction."""
        if not (self._rules.checks_duplicates and model.scorer.tells_people_apart):
            return None
        with self._deployment.transaction(durable=False) as txn:
            entry = registry.require(txn, subject)
        if not self._may_search_for(entry, txn.time):
            return None
        return self._search(entry.id, model, template, txn.time)

    def refuse(
        self,
        txn: Transaction,
        entry: Entry,
        model: ActiveModel,
        template: Vector,
        found: Suspects | None,
    ) -> int:
        """Raises `DuplicateFaceError`, or returns how many others could not be searched.

        Call it in the transaction that stores the template, so that two enrolments cannot race.
        """
        person = entry.person
        allowed = person.duplicate_allowed
        person.duplicate_allowed = False
        others = txn.state.enrolled - (person.template is not None)
        if found is None:
            return others
        lookups = [*found.lookups, *_changed_since(txn, found.revision)]
        for other, score in self._alike(txn, entry.id, model, template, lookups):
            if score < found.threshold:
                continue
            if not allowed:
                raise self._error(other.name)
            txn.log("enroll_duplicate", entry.lookup)
            break
        return max(others - found.searched, 0)

    def report(self) -> DuplicateReport:
        deployment = self._deployment
        with deployment.auditing_refusal("find_duplicates", None):
            self._rules.require_allowed(Scope.IDENTIFY)
        model = self._loader.current()
        if not (self._rules.checks_duplicates and model.scorer.tells_people_apart):
            raise SettingsError("this needs `duplicate_check = true`, and a deep matcher")
        with deployment.transaction() as txn:
            txn.log("find_duplicates")
        everyone = registry.visit_everyone(
            deployment, lambda txn, entry: self._searchable(txn, entry, model)
        )
        searched = 0
        pairs: list[DuplicatePair] = []
        for person in everyone:
            searched += 1
            pairs += self._later_duplicates(person, model, txn.time)
        pairs.sort(key=lambda pair: -pair.score)
        return DuplicateReport(tuple(pairs), searched, max(txn.state.enrolled - searched, 0))

    def _later_duplicates(
        self, person: _Searchable, model: ActiveModel, time: Time
    ) -> list[DuplicatePair]:
        found = self._search(person.key, model, person.template, time)
        if not found.lookups:
            return []
        with self._deployment.transaction(durable=False) as txn:
            return [
                DuplicatePair(person.name, other.name, score)
                for other, score in self._alike(
                    txn, person.key, model, person.template, found.lookups
                )
                if other.key > person.key and score >= found.threshold
            ]

    def _may_search_for(self, entry: Entry, time: Time) -> bool:
        """Someone who enrols again after lapsing is judged by their new consent alone."""
        renewed = entry.person.model_copy(update={"last_use": time.latest_since(0)})
        return eligibility.duplicate_check_refusal(renewed, self._rules, time) is None

    def _search(self, own_key: int, model: ActiveModel, template: Vector, time: Time) -> Suspects:
        gallery = self._deployment.duplicates_gallery
        with gallery.filled(
            model.name, time, lambda: TemplateIndex(model.name, model.examiner.engine)
        ) as index:
            searched = len(index) - (own_key in index)
            threshold = model.scorer.gallery_rule.threshold(model.threshold, searched)
            keys = index.at_least(template, threshold)
            revision = gallery.revision
        database = self._deployment.store.database
        lookups = [queries.lookup_of(database, key) for key in keys if key != own_key]
        return Suspects(lookups, threshold, searched, revision)

    def _alike(
        self,
        txn: Transaction,
        own_key: int,
        model: ActiveModel,
        template: Vector,
        lookups: list[bytes],
    ) -> Iterator[tuple[_Searchable, float]]:
        for entry in registry.readable(txn, lookups):
            if entry.id != own_key and (other := self._searchable(txn, entry, model)):
                yield other, model.scorer.compare(other.template, template)

    def _searchable(self, txn: Transaction, entry: Entry, model: ActiveModel) -> _Searchable | None:
        person = entry.person
        template = person.template
        if template is None or template.badge_expires_at or template.model != model.name:
            return None
        if eligibility.duplicate_check_refusal(person, self._rules, txn.time):
            return None
        parts = template_rows.read_parts(txn, entry.lookup, template.slot, template.model)
        return _Searchable(entry.id, person.subject_id, from_bytes(parts.original))

    def _error(self, enrolled_as: str) -> DuplicateFaceError:
        hint = self._deployment.phrases.hint("see_administrator")
        return DuplicateFaceError(
            "this face is already enrolled under another ID; if they are two people, such as "
            "twins, allow it with `faceauth allow-duplicate ID`",
            [PhotoReport("the face", False, None, hint)],
            enrolled_as,
        )


def _changed_since(txn: Transaction, revision: int) -> Iterator[bytes]:
    while rows := queries.changed_since(txn.database, revision):
        yield from (row.lookup for row in rows)
        revision = rows[-1].revision
