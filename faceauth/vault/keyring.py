"""A store's own keys. They are independent, and rotation only rewraps them."""

import hmac

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from faceauth.errors import IntegrityError, MasterKeyError
from faceauth.vault.cipher import KEY_BYTES, KEY_ID_BYTES, Cipher, MasterKeys, new_key
from faceauth.vault.providers import KeyProvider, fetch_keys

LOOKUP_BYTES = 16
_KEY_COUNT = 7


class Keyring:
    def __init__(self, store_id: str, provider: KeyProvider, wrapped: bytes | None) -> None:
        """Without `wrapped`, makes the keys of a new store."""
        self.store_id = store_id
        self.provider = provider
        self.reload()
        self._place = b"store keys " + store_id.encode()
        if wrapped is None:
            self._material = b"".join(new_key() for _ in range(_KEY_COUNT))
        else:
            self.require(wrapped[:KEY_ID_BYTES])
            try:
                self._material = self.masters.unwrap(wrapped, self._place)
            except IntegrityError as error:
                raise IntegrityError(
                    "the store's own keys are damaged; restore a backup"
                ) from error
        self._lookup, self._chain, self._state, audit, badge, signing, documents = (
            self._material[start : start + KEY_BYTES]
            for start in range(0, len(self._material), KEY_BYTES)
        )
        self.audit, self.badge, self.documents = Cipher(audit), Cipher(badge), Cipher(documents)
        self.signer = Ed25519PrivateKey.from_private_bytes(signing)

    def reload(self) -> None:
        self.masters = MasterKeys(fetch_keys(self.provider, self.store_id))

    def refresh_for(self, wrapped: bytes) -> None:
        """Another process may have rotated, so a key that is not at hand is fetched again."""
        if wrapped[:KEY_ID_BYTES] not in self.masters.ids:
            self.reload()

    def require(self, master_id: bytes) -> None:
        self.refresh_for(master_id)
        if master_id not in self.masters.ids:
            raise MasterKeyError(
                f"wrong master key: this store needs the one with ID {master_id.hex()}; check "
                "FACEAUTH_KEY_DIR and FACEAUTH_MASTER_KEY, or run `faceauth keys import`"
            )

    def wrapped(self, master_id: bytes) -> bytes:
        return self.masters.wrap(master_id, self._material, self._place)

    def lookup(self, name: str) -> bytes:
        """Ignores case, so that `Alice` beside `alice` is noticed instead of enrolled twice."""
        return hmac.digest(self._lookup, name.casefold().encode(), "sha256")[:LOOKUP_BYTES]

    def chain_mac(self, message: bytes) -> bytes:
        return hmac.digest(self._chain, message, "sha256")

    def state_mac(self, message: bytes) -> bytes:
        return hmac.digest(self._state, message, "sha256")
