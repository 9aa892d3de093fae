"""Asks the one rule of eligibility about many people at once, for a gallery."""

from faceauth.privacy import eligibility, retention
from faceauth.privacy.rules import Rules
from faceauth.results import Reason
from faceauth.vault import people, standing
from faceauth.vault.keyring import Keyring
from faceauth.vault.queries import GalleryRow
from faceauth.vault.records import Person
from faceauth.vault.timeline import Time
from faceauth.vocabulary import Scope


class Sieve:
    """Someone in recent use passes if another of the same standing has. Any other record is read."""

    def __init__(self, keys: Keyring, rules: Rules, time: Time, *, for_duplicates: bool) -> None:
        self._keys = keys
        self._rules = rules
        self._time = time
        self._for_duplicates = for_duplicates
        self._passed: set[bytes] = set()
        idle_before = retention.idle_before(rules, time.latest_since(0))
        self._last_idle_day = people.day_of(idle_before) if idle_before else 0

    def refusal(self, row: GalleryRow) -> Reason | None:
        """Raises `IntegrityError` for a damaged record."""
        shared = self._standing_if_recent(row)
        if shared in self._passed:
            return None
        self._keys.refresh_for(row.person_key)
        _, person = people.unseal(self._keys, row.lookup, row.person_key, row.record)
        refusal = self._by_the_rule(person)
        if shared and refusal is None:
            self._passed.add(standing.of(person))
        return refusal

    def _standing_if_recent(self, row: GalleryRow) -> bytes | None:
        day = row.last_use_day
        if row.standing is None or not isinstance(day, int) or day <= self._last_idle_day:
            return None
        return standing.unseal(self._keys, row.standing, row.lookup, row.slot, day)

    def _by_the_rule(self, person: Person) -> Reason | None:
        if person.template is None or person.template.badge_expires_at:
            return Reason.NOT_ENROLLED
        if self._for_duplicates:
            return eligibility.duplicate_check_refusal(person, self._rules, self._time)
        return eligibility.refusal(person, Scope.IDENTIFY, self._rules, self._time)
