"""When a template stops matching, when it must be gone, and when deleting should wait."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from faceauth.privacy.policy import Clock
from faceauth.privacy.rules import Rules
from faceauth.vault.records import Person

LONGEST_PLAUSIBLE_GAP = timedelta(days=180)
# Automatic purging waits when more people fall due at once than both of these.
MASS_COUNT, MASS_SHARE = 5, 0.1


def expires_at(person: Person, rules: Rules) -> datetime | None:
    return min((moment for _, moment in _stops(person, rules)), default=None)


def is_expired(person: Person, rules: Rules, now: datetime) -> bool:
    stopped = person.ends_at or person.unnecessary_at or person.closed_at
    if not stopped and now - person.last_use < rules.surely_fresh:
        return False  # The usual case, spared the cost of calendar arithmetic in local time.
    expiry = expires_at(person, rules)
    return expiry is not None and now >= expiry


def destroy_by(person: Person, rules: Rules) -> datetime | None:
    """The legal deadline. faceauth purges at expiry, and does not use the grace that a law allows."""
    deadlines = [
        min((period.after(moment) for period in rules.deadlines[clock]), default=moment)
        for clock, moment in _stops(person, rules)
    ]
    last_use = person.last_use.astimezone(rules.zone)
    deadlines += [period.after(last_use) for period in rules.deadlines["last_interaction"]]
    return min(deadlines, default=None)


def plausible_gap(rules: Rules) -> timedelta:
    """A longer gap between two uses of the store could be a wrong clock that expires everyone."""
    if rules.idle_period is None:
        return LONGEST_PLAUSIBLE_GAP
    return min(LONGEST_PLAUSIBLE_GAP, timedelta(days=max(rules.idle_period.rough_days / 2, 2)))


def most_at_once(enrolled: int) -> int:
    return max(MASS_COUNT, int(enrolled * MASS_SHARE))


def _stops(person: Person, rules: Rules) -> Iterator[tuple[Clock, datetime]]:
    """Each moment that ends matching, in local time, with the clock that it starts."""
    if rules.idle_periods:
        last_use = person.last_use.astimezone(rules.zone)
        yield "expiry", min(period.after(last_use) for period in rules.idle_periods)
    if person.ends_at:
        yield "purpose_ended", person.ends_at.astimezone(rules.zone)
    if person.unnecessary_at:
        yield "review", person.unnecessary_at.astimezone(rules.zone)
    if person.closed_at:
        yield "withdrawal", person.closed_at.astimezone(rules.zone)
