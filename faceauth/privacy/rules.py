"""Several policies and one deployment, combined to the strictest."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import get_args

from faceauth._util.periods import Period
from faceauth.errors import PolicyError
from faceauth.privacy.policy import RULE_KINDS, Ban, Clock, Policy, Rule, Term
from faceauth.settings import FILE_NAME, Settings
from faceauth.vocabulary import ConsentMethod, Scope, as_word

DEFAULT_AUDIT_RETENTION = Period(2, "year")
CALENDAR_SLACK = timedelta(days=4)

_EXAMPLES = {
    "retention": 'how long an unused template is kept, such as "1 year"',
    "alternative": "what someone who declines uses instead",
    "assessment": "the reference of your impact assessment",
    "setting": "workplace, school, home or public",
    "placement": "what the camera looks at, such as entrance",
}


@dataclass(frozen=True, slots=True)
class Limits:
    wait_after: int
    wait_seconds: int
    lock_after: int
    lock_everywhere_after: int | None


class Rules:
    """`all` holds every policy's rules as one policy. The other attributes are their outcome."""

    def __init__(self, policies: Sequence[Policy], settings: Settings) -> None:
        self.policies = tuple(policies)
        self.settings = settings
        self.zone = settings.zone
        self.all = rules = Policy.model_construct(
            title=", ".join(policy.title for policy in policies),
            jurisdiction=", ".join(filter(None, (policy.jurisdiction for policy in policies)))
            or None,
            **{
                kind: sum((getattr(policy, kind) for policy in policies), ()) for kind in RULE_KINDS
            },  # type: ignore[arg-type]
        )
        self._check_declared()
        self.methods = self._accepted_methods()
        self.guardian = max(rules.guardian, key=lambda rule: rule.below, default=None)
        self.deadlines = {
            clock: [rule.within for rule in rules.retention if rule.clock == clock]
            for clock in get_args(Clock)
        }
        self.idle_periods = self._idle_periods()
        self.idle_period = min(self.idle_periods, key=_days, default=None)
        idle_days = self.idle_period.rough_days if self.idle_period else timedelta.max.days
        # No idle period ends sooner than this after the last use, whatever the calendar does.
        self.surely_fresh = timedelta(days=idle_days) - CALENDAR_SLACK
        self.audit_period = self._audit_period()
        self.high_level_for = next((rule.cite for rule in rules.safeguard if rule.level), None)
        self.liveness = {rule.liveness: rule for rule in rules.safeguard if rule.liveness}
        # Eased only where every attempt is checked.
        self.limits = self._limits(conforming=settings.conforming_pad and bool(self.liveness))
        self.transmission = next(
            (rule for rule in rules.safeguard if rule.consent_to_transmit and settings.transmits),
            None,
        )
        self.terms = {term: digest(self._term(term)) for term in get_args(Term)}
        binding = {"purpose", *(term for rule in rules.renewal for term in rule.when_changed)}
        self.binding_terms = {term: self.terms[term] for term in binding}
        self.retention_digest = digest(f"{self.idle_period} {self.audit_period}")
        self._bans = [ban for ban in rules.ban if self._applies_here(ban)]

    @property
    def checks_duplicates(self) -> bool:
        """It is a search among everyone, so a ban on `identify` covers it."""
        return self.settings.duplicate_check and not self.ban_on(Scope.IDENTIFY)

    def ban_on(self, scope: Scope | None) -> Ban | None:
        return next((ban for ban in self._bans if not ban.scopes or scope in ban.scopes), None)

    def require_allowed(self, scope: Scope | None = None) -> None:
        if ban := self.ban_on(scope):
            needs = (("setting", ban.settings), ("placement", ban.placements))
            missing = [
                name for name, listed in needs if listed and not getattr(self.settings, name)
            ]
            fix = f"; it applies until you declare `{missing[0]}` in {FILE_NAME}" if missing else ""
            raise PolicyError(f"the policy bans {ban.what} ({ban.cite}){fix}")

    def _applies_here(self, ban: Ban) -> bool:
        """What is undeclared counts as a match."""
        here = ((self.settings.setting, ban.settings), (self.settings.placement, ban.placements))
        excepted = as_word(self.settings.purpose) in ban.unless_purpose
        return not excepted and all(
            own is None or not banned or own in banned for own, banned in here
        )

    def _check_declared(self) -> None:
        needed = dict.fromkeys(("controller", "contact"), "every notice")
        if not self.all.retention:
            needed["retention"] = "no policy limits it"
        needed |= {name: rule.cite for rule in self.all.declare for name in rule.settings}
        missing = [
            f"`{name}` ({'; '.join(filter(None, (_EXAMPLES.get(name), why)))})"
            for name, why in needed.items()
            if getattr(self.settings, name) is None
        ]
        if missing:
            raise PolicyError(f"the policy needs these settings: {', '.join(missing)}")

    def _accepted_methods(self) -> list[ConsentMethod]:
        rules = self.all.consent_methods
        methods = [each for each in ConsentMethod if all(each in rule.accepted for rule in rules)]
        if not methods:
            raise PolicyError(f"the policies conflict: no consent method meets {citations(rules)}")
        return methods

    def _idle_periods(self) -> list[Period]:
        caps = [rule for rule in self.all.retention if rule.clock == "last_interaction"]
        declared = self.settings.retention
        for cap in caps:
            if declared and _days(declared) > _days(cap.within):
                raise PolicyError(
                    f"`retention` is {declared}, but {cap.cite} allows {cap.within} at most"
                )
        periods = [cap.within for cap in caps] + ([declared] if declared else [])
        if any(period.count == 0 for period in periods):
            raise PolicyError("`retention` must be at least 1 day")
        return periods

    def _audit_period(self) -> Period:
        floors = [(rule.at_least, rule.cite) for rule in self.all.audit if rule.at_least]
        ceilings = [(rule.at_most, rule.cite) for rule in self.all.audit if rule.at_most]
        if own := self.settings.audit_retention:
            floors.append((own, "`audit_retention`"))
            ceilings.append((own, "`audit_retention`"))
        for least, floor in floors:
            for most, ceiling in ceilings:
                if _days(least) > _days(most):
                    raise PolicyError(
                        f"the limits on the audit log conflict: {floor} needs {least}, "
                        f"but {ceiling} allows {most}"
                    )
        longest = max([DEFAULT_AUDIT_RETENTION, *(least for least, _ in floors)], key=_days)
        return min([longest, *(most for most, _ in ceilings)], key=_days)

    def _limits(self, *, conforming: bool) -> Limits:
        chosen = []
        for policy in self.policies:
            eased = [rule for rule in policy.throttle if rule.with_conforming_pad and conforming]
            chosen += eased or [rule for rule in policy.throttle if not rule.with_conforming_pad]
        return Limits(
            min((rule.wait_after for rule in chosen), default=5),
            max((rule.wait_seconds for rule in chosen), default=30),
            min((rule.lock_after for rule in chosen), default=50),
            min((rule.lock_after for rule in chosen if rule.lock_everywhere), default=None),
        )

    def _term(self, term: Term) -> str:
        return as_word(
            str(self.idle_period if term == "retention" else getattr(self.settings, term))
        )


def citations(rules: Iterable[Rule]) -> str:
    return "; ".join(dict.fromkeys(rule.cite for rule in rules))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _days(period: Period) -> float:
    return period.rough_days
