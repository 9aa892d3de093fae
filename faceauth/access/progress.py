"""How far the holder of a link or a check has come, so that a reload or a second device goes on."""

from collections.abc import Callable
from dataclasses import dataclass

from faceauth.access import link_rules
from faceauth.compliance.consent import Receipt
from faceauth.privacy import consent, eligibility
from faceauth.privacy.rules import Rules
from faceauth.results import Prompt
from faceauth.vault.records import Credential
from faceauth.vault.transaction import Transaction
from faceauth.vocabulary import Ending, Scope


@dataclass(frozen=True, slots=True)
class Progress:
    """`kind` is `enroll`, `manage` or `verify`. `ending` is None until it is over.

    `receipt` is that of the consent given or declined here, while it stands. They have `signed`
    once there is one, or a signature that waits for their face. `enrolled` says that they have a
    face on record. A `verify` check tells nothing about its person.
    """

    kind: str
    tries_left: int
    opened: bool = True
    ending: Ending | None = None
    subject_id: str | None = None
    enrolled: bool = False
    held: bool = False
    scopes: tuple[Scope, ...] = ()
    receipt: Receipt | None = None
    return_to: str | None = None
    signed: bool = False


def progress_of(
    txn: Transaction, holder: Credential, rules: Rules, *, kind: str, tries: int
) -> Progress:
    person = link_rules.person_named(txn, holder.name)
    may_enrol = consent.permits(person, eligibility.matching_scope(person, rules), rules)
    receipt = holder.receipt if may_enrol or holder.ending else None
    is_waiting = holder.check is not None and holder.check.signature is not None
    return Progress(
        kind=kind,
        tries_left=tries - holder.tries,
        ending=holder.ending,
        subject_id=holder.name,
        enrolled=link_rules.is_enrolled(txn, holder.name, rules),
        held=person.held,
        scopes=tuple(person.grants),
        receipt=receipt,
        return_to=holder.check.return_to if holder.check else None,
        signed=is_waiting or receipt is not None,
    )


class TryCounter:
    """Passes prompts on, and spends a try just before the first step is shown.

    Until then nothing was revealed, so a dark room or a reload costs nothing.
    """

    def __init__(self, spend: Callable[[], None], on_prompt: Callable[[Prompt], object]) -> None:
        self._spend = spend
        self._on_prompt = on_prompt
        self.spent = False

    def __call__(self, prompt: Prompt) -> None:
        if prompt.steps and not self.spent:
            self._spend()
            self.spent = True
        self._on_prompt(prompt)
