"""What every service is given: one home's settings, rules, phrases and store."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Self

from faceauth._util.names import stored_spelling, subject_name
from faceauth.deployment.gallery import LiveGallery
from faceauth.deployment.models import Models
from faceauth.deployment.opening import store_of
from faceauth.errors import InputError, RefusedError
from faceauth.locales.phrases import Phrases
from faceauth.privacy.policy import load_policy
from faceauth.privacy.rules import Rules
from faceauth.settings import Settings
from faceauth.vault import queries
from faceauth.vault.providers import KeyProvider
from faceauth.vault.store import Clock, Store
from faceauth.vault.transaction import Transaction


@dataclass(frozen=True, slots=True, repr=False)
class Subject:
    """A person's ID, and the keyed hash by which the store and the audit log know it."""

    name: str
    lookup: bytes


@dataclass(frozen=True, slots=True, repr=False)
class Deployment:
    settings: Settings
    rules: Rules
    phrases: Phrases
    models: Models
    store: Store
    gallery: LiveGallery
    duplicates_gallery: LiveGallery

    @classmethod
    def open(cls, settings: Settings, clock: Clock | None, keys: KeyProvider | None) -> Self:
        with ExitStack() as on_failure:
            # The store first, so that a home that is not set up says so before anything else.
            store = on_failure.enter_context(closing(store_of(settings, clock, keys)))
            rules = rules_for(settings)
            phrases = Phrases.of(settings)
            models = Models(settings, rules)
            on_failure.pop_all()
        return cls(
            settings,
            rules,
            phrases,
            models,
            store,
            LiveGallery(store, rules),
            LiveGallery(store, rules, for_duplicates=True),
        )

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[Transaction]:
        """Once it commits, this process has let go of whatever it erased."""
        with self.store.transaction(durable=durable) as txn:
            yield txn
        self._follow(txn, patient=durable)

    @contextmanager
    def decision(self) -> Iterator[Transaction]:
        """The transaction that settles decisions, which shares its wait for the disk with others."""
        with self.store.decision() as txn:
            yield txn
        self._follow(txn, patient=False)

    @contextmanager
    def auditing_refusal(self, action: str, lookup: bytes | None) -> Iterator[None]:
        """A refusal rolls its transaction back, so it is logged in another."""
        try:
            yield
        except RefusedError as error:
            with self.transaction() as txn:
                txn.log(action, lookup, outcome="refused", cause=type(error).__name__)
            raise

    def subject(self, subject_id: object) -> Subject:
        """Raises `InputError` for what cannot be an ID."""
        stored = stored_spelling(subject_id)
        with suppress(InputError):
            if subject_name(stored) == stored:
                return Subject(stored, self.store.keys.lookup(stored))
        # An ID that is on record under a spelling of format 1 must stay within reach.
        lookup = self.store.keys.lookup(stored)
        if queries.is_on_record(self.store.database, lookup):
            return Subject(stored, lookup)
        name = subject_name(stored)
        return Subject(name, self.store.keys.lookup(name))

    def phrases_in(self, language: str | None) -> Phrases:
        """Hints, prompts and the pages' words, with the home's own wording."""
        return Phrases(language, self.settings.home) if language else self.phrases

    def check(self) -> None:
        """Raises `StoreError` if the store could not serve a decision now."""
        with self.transaction(durable=False):
            pass

    def has_model(self) -> bool:
        """False for a matcher whose subspace is not fitted yet, or was destroyed."""
        with self.transaction(durable=False) as txn:
            return self.models.is_ready(txn.state)

    def close(self) -> None:
        self.gallery.close()
        self.duplicates_gallery.close()
        self.store.close()

    def _follow(self, txn: Transaction, *, patient: bool) -> None:
        """A large gallery takes seconds to open, and no door may wait for that."""
        self.models.follow(txn.state)
        for gallery in (self.gallery, self.duplicates_gallery):
            gallery.follow(txn.state.revision, patient=patient or txn.needs_scrub)


def rules_for(settings: Settings) -> Rules:
    return Rules([load_policy(name, settings.home) for name in settings.policy], settings)
