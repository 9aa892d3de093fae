"""A digest of all in a record that may bear on eligibility, but for the date of the last use.

Most people share a few standings, so a gallery asks the rule about one record of each. It takes a
tenth as long to open a standing as to read a record. A decision always reads the record.
"""

import hashlib
from typing import Any

from faceauth.errors import IntegrityError
from faceauth.vault.keyring import Keyring
from faceauth.vault.records import Person

_DIGEST_BYTES = 16
# Whatever is not named here counts, so a new field can slow a gallery but never mislead it.
_NO_BEARING: dict[str, Any] = {
    "subject_id": True,
    "name": True,
    "email": True,
    "site": True,
    "last_use": True,
    "ledger_seq": True,
    "failures_seq": True,
    "attempts": True,
    "grants": {"__all__": {"at"}},
    "template": {"slot", "id", "at", "photos", "learned"},
}


def of(person: Person) -> bytes:
    shared = person.model_dump_json(exclude=_NO_BEARING, exclude_none=True)
    return hashlib.sha256(shared.encode()).digest()[:_DIGEST_BYTES]


def seal(keys: Keyring, person: Person, lookup: bytes, slot: int, last_use_day: int) -> bytes:
    return keys.documents.seal(of(person), _aad(lookup, slot, last_use_day))


def unseal(
    keys: Keyring, sealed: bytes, lookup: bytes, slot: int, last_use_day: int
) -> bytes | None:
    """None unless it was sealed for just this row."""
    try:
        return keys.documents.open(sealed, _aad(lookup, slot, last_use_day))
    except IntegrityError:
        return None


def _aad(lookup: bytes, slot: int, last_use_day: int) -> bytes:
    return b"standing %b %d %d" % (lookup, slot, last_use_day)
