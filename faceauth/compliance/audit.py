"""Reads, checks and exports the audit log."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, TextIO

from faceauth._util.dates import When, end_of, local_date, start_of
from faceauth._util.names import SubjectId
from faceauth._util.safe_text import for_spreadsheet
from faceauth.deployment.deployment import Deployment
from faceauth.errors import FaceAuthError, InputError
from faceauth.results import Reason
from faceauth.vault import chain, people, signing
from faceauth.vault.chain import ChainReport
from faceauth.vault.database import Row
from faceauth.vault.records import from_ticks
from faceauth.vocabulary import Word, as_word

_CACHED_NAMES = 100_000
_DAYS_AGO = {"today": 0, "yesterday": 1}
# Words for a filter that stand for several outcomes.
_OUTCOMES = {
    "accepted": {Reason.MATCH},
    "refused": {"refused", *Reason} - {Reason.MATCH},
}


class ExportFormat(Word):
    JSONL = "jsonl"
    CSV = "csv"


@dataclass(frozen=True, slots=True)
class AuditEntry:
    """The log holds only `pseudonym`. `subject_id` is looked up, and is None once consent ends."""

    seq: int
    at: datetime
    action: str
    actor: str
    outcome: str | None
    device: str | None
    subject_id: str | None
    pseudonym: str | None
    details: dict[str, Any]

    @property
    def cause(self) -> str | None:
        """The flaw or the liveness failure behind a refusal."""
        return self.details.get("flaw") or self.details.get("failure")


class AuditLog:
    """Every decision and admin action, in a chain that shows any edit."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._store = deployment.store
        self._zone = deployment.rules.zone

    def entries(
        self,
        subject_id: SubjectId | None = None,
        *,
        action: str | None = None,
        outcome: str | None = None,
        device: str | None = None,
        actor: str | None = None,
        since: When | None = None,
        until: When | None = None,
        after: int = 0,
    ) -> Iterator[AuditEntry]:
        """Streams the entries that meet every filter, oldest first, from entry `after`.

        `outcome` may also be `accepted` or `refused`, and a date `today` or `yesterday`.
        Raises `IntegrityError` on reaching a damaged entry.
        """
        lookup = None if subject_id is None else self._deployment.subject(subject_id).lookup
        first = None if since is None else start_of(self._day(since), self._zone)
        last = None if until is None else end_of(self._day(until), self._zone)
        given = {"action": action, "outcome": outcome, "device": device, "actor": actor}
        wanted = {key: {as_word(value)} for key, value in given.items() if value is not None}
        if outcome is not None:
            wanted["outcome"] = _OUTCOMES.get(as_word(outcome), wanted["outcome"])
        name_of = lru_cache(_CACHED_NAMES)(self._name_of)
        return (
            self._entry(row, body, name_of)
            for row, body in chain.read(self._store, lookup, after)
            if (first is None or from_ticks(row[1]) >= first)
            and (last is None or from_ticks(row[1]) <= last)
            and all(as_word(body.get(key, "")) in words for key, words in wanted.items())
        )

    def newest_first(self, subject_id: SubjectId) -> Iterator[AuditEntry]:
        """Streams one person's entries backwards. Raises as `entries` does."""
        lookup = self._deployment.subject(subject_id).lookup
        name_of = lru_cache(1)(self._name_of)
        return (self._entry(*each, name_of) for each in chain.read_back(self._store, lookup))

    @property
    def last_seq(self) -> int:
        """The number of the newest entry."""
        return self._store.state().audit_seq

    def export(self, file: TextIO, format: str = "jsonl", **filters: Any) -> int:  # noqa: A002
        """Write the entries that `entries(**filters)` gives, and return their number."""
        kind = ExportFormat.parse(format)
        count = 0
        entries = self.entries(**filters)
        table = csv.writer(file)
        if kind is ExportFormat.CSV:
            table.writerow(AuditEntry.__slots__)
        for entry in entries:
            fields = {name: getattr(entry, name) for name in AuditEntry.__slots__}
            fields["at"] = entry.at.isoformat()
            if kind is ExportFormat.CSV:
                fields["details"] = json.dumps(entry.details, ensure_ascii=False)
                table.writerow(for_spreadsheet(value) for value in fields.values())
            else:
                file.write(json.dumps(fields) + "\n")
            count += 1
        with self._deployment.transaction() as txn:
            txn.log("export_audit", entries=count)
        return count

    def verify(self, checkpoints: Iterable[Mapping[str, Any]] = ()) -> ChainReport:
        """True when the chain is whole and agrees with the ledger and with each checkpoint."""
        report = chain.check(self._store)
        for checkpoint in checkpoints:
            if report:
                report = self._against(checkpoint, report)
        return report

    def checkpoint(self) -> dict[str, Any]:
        """A signed statement of the log's head. Kept elsewhere, it outlasts the loss of the ledger."""
        with self._deployment.transaction() as txn:
            seq = txn.log("checkpoint")
            content = {"type": "audit_checkpoint", "store_id": txn.keys.store_id, "at": txn.now}
            return signing.signed(
                txn.keys.signer, content | {"seq": seq, "mac": txn.state.audit_mac}
            )

    def _against(self, checkpoint: Mapping[str, Any], report: ChainReport) -> ChainReport:
        key = signing.public_key(self._store.keys.signer)
        if (
            not signing.check_signature(checkpoint, key)
            or checkpoint.get("type") != "audit_checkpoint"
        ):
            raise InputError("this is not a checkpoint of this store, or it was changed")
        seq = checkpoint["seq"]
        if (
            seq <= report.pruned_through
            or (chain.mac_of(self._store, seq) or b"").hex() == checkpoint["mac"]
        ):
            return report
        return replace(
            report, problem=f"entry {seq} of a checkpoint is missing or was replaced", broken_at=seq
        )

    def _day(self, when: When) -> When:
        days_ago = _DAYS_AGO.get(as_word(when)) if isinstance(when, str) else None
        if days_ago is None:
            return when
        return local_date(self._store.clock(), self._zone) - timedelta(days=days_ago)

    def _entry(
        self, row: Row, body: dict[str, Any], name_of: Callable[[bytes], str | None]
    ) -> AuditEntry:
        seq, at, lookup, *_ = row
        return AuditEntry(
            seq=seq,
            at=from_ticks(at).astimezone(self._zone),
            action=body.pop("action"),
            actor=body.pop("actor"),
            outcome=body.pop("outcome", None),
            device=body.pop("device", None),
            subject_id=name_of(lookup) if lookup else None,
            pseudonym=lookup.hex() if lookup else None,
            details=body,
        )

    def _name_of(self, lookup: bytes) -> str | None:
        """The log stays readable when the store does not, which is when it is needed most."""
        try:
            with self._store.transaction(durable=False) as txn:
                entry = people.load(txn, lookup)
        except FaceAuthError:
            return None
        if entry is None or (entry.person.closed and not entry.person.is_invited):
            return None
        return entry.person.subject_id
