"""Whether consent may be recorded, and whether it still holds."""

from datetime import date, datetime

from faceauth._util.periods import Period
from faceauth.errors import ConsentError
from faceauth.privacy.rules import Rules, citations
from faceauth.vault.records import Grant, Person
from faceauth.vocabulary import ConsentMethod, Scope, Setting


def holds(person: Person, scope: Scope, rules: Rules) -> bool:
    """Consent lapses when what the person was told changes, or its method is no longer enough."""
    grant = person.grants.get(scope)
    return (
        grant is not None
        and grant.method in rules.methods
        and rules.binding_terms.items() <= grant.terms.items()
    )


def permits(person: Person, scope: Scope, rules: Rules) -> bool:
    return holds(person, scope, rules) and (
        not rules.transmission or holds(person, Scope.TRANSMIT, rules)
    )


def as_if_signed(person: Person, rules: Rules, now: datetime) -> Person:
    """A copy that allows `verify`, for the one comparison that shows who signed in a browser."""
    grant = Grant(at=now, method=ConsentMethod.ELECTRONIC, terms=rules.terms)
    signed = dict.fromkeys((Scope.VERIFY, Scope.TRANSMIT), grant)
    return person.model_copy(update={"grants": person.grants | signed})


def require_for_enrolment(person: Person, rules: Rules) -> None:
    matching = (Scope.VERIFY, Scope.IDENTIFY)
    if not any(holds(person, scope, rules) for scope in matching):
        if any(scope in person.grants for scope in matching):
            raise ConsentError(
                "the purpose or the terms changed since this person consented; "
                "show the new notice and record consent again"
            )
        raise missing()
    if rules.transmission and not holds(person, Scope.TRANSMIT, rules):
        raise ConsentError(
            "this deployment sends face data over the internet, which needs the separate "
            f"`transmit` scope ({rules.transmission.cite})"
        )


def missing() -> ConsentError:
    return ConsentError(
        "no consent is on record for this person; show the notice, then call grant_consent() "
        "or add `--consent signed`"
    )


def ended() -> ConsentError:
    return ConsentError(
        "this person's access has ended; if they are back, an admin must first run "
        "`faceauth end ID --clear`, or give a new date"
    )


def require_method(method: ConsentMethod, rules: Rules) -> None:
    if method not in rules.methods:
        refusing = citations(
            rule for rule in rules.all.consent_methods if method not in rule.accepted
        )
        raise ConsentError(
            f"{method} consent is not enough ({refusing}); use {' or '.join(rules.methods)}"
        )


def require_capacity(
    rules: Rules, today: date, born: date | None, *, guardian: bool, adult: bool
) -> None:
    """With no date of birth the person counts as an adult, except in a school."""
    if born and born > today:
        raise ConsentError("the date of birth is after the date of consent")
    rule = rules.guardian
    if rule is None or guardian:
        return
    if born and today < _birthday(born, rule.below):
        raise ConsentError(
            f"a person under {rule.below} needs a guardian's consent ({rule.cite}); name the guardian"
        )
    if not (born or adult) and rules.settings.setting is Setting.SCHOOL:
        raise ConsentError(
            f"in a school, give a date of birth, name a guardian or state `adult` ({rule.cite})"
        )


def require_newer(given_at: datetime | None, superseded_at: datetime | None) -> None:
    """For consent copied from paperwork, which may predate a withdrawal or a change of terms."""
    if superseded_at and (given_at is None or given_at <= superseded_at):
        raise ConsentError(
            f"this person's consent ended or lapsed after {superseded_at:%Y-%m-%d %H:%M %Z}, and this "
            f"consent is {'older' if given_at else 'undated'}; ask them again and give the new date"
        )


def _birthday(born: date, age: int) -> date:
    """Someone born on 29 February is a child until 1 March."""
    day = Period(age, "year").after(born)
    return day if day.day == born.day else Period(1, "day").after(day)
