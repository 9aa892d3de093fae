"""Ed25519 signatures on receipts and checkpoints, which anyone can check with the public key."""

import base64
import json
from collections.abc import Mapping
from typing import Any

import pydantic_core
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey


def public_key(signer: Ed25519PrivateKey) -> str:
    return base64.b64encode(signer.public_key().public_bytes_raw()).decode()


def signed(signer: Ed25519PrivateKey, content: Mapping[str, Any]) -> dict[str, Any]:
    document: dict[str, Any] = pydantic_core.to_jsonable_python(content)
    return document | {"signature": base64.b64encode(signer.sign(_canonical(document))).decode()}


def check_signature(document: Mapping[str, Any], key: str) -> bool:
    """Whether a receipt or a checkpoint is, unchanged, from the store with this public key."""
    try:
        unverified = dict(document)
        signature = base64.b64decode(unverified.pop("signature"), validate=True)
        Ed25519PublicKey.from_public_bytes(base64.b64decode(key)).verify(
            signature, _canonical(unverified)
        )
    except (InvalidSignature, KeyError, TypeError, ValueError):
        return False
    return True


def _canonical(document: Mapping[str, Any]) -> bytes:
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()
