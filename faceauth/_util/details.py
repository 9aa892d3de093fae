"""A person's optional name, email address and site."""

import re
from dataclasses import dataclass

from faceauth._util.names import short_text
from faceauth.errors import InputError

_ADDRESS = re.compile(r"[^@\s,;<>]+@[^@\s,;<>]+")


@dataclass(frozen=True, slots=True, repr=False)
class Details:
    """None leaves what is on record as it is, and empty text clears it.

    Raises `InputError` for text that is too long, or an email address that cannot be one.
    """

    name: str | None = None
    email: str | None = None
    site: str | None = None

    def __post_init__(self) -> None:
        for field, value in self.given().items():
            object.__setattr__(self, field, _tidy(value, f"the {field}"))
        if self.email and not _ADDRESS.fullmatch(self.email):
            raise InputError(f"{self.email!r} is not one email address, such as ann@example.com")

    def given(self) -> dict[str, str]:
        """Returns the fields that are not None."""
        fields = {"name": self.name, "email": self.email, "site": self.site}
        return {field: value for field, value in fields.items() if value is not None}


def same_site(first: str | None, second: str | None) -> bool:
    return (first or "").casefold() == (second or "").casefold()


def _tidy(value: object, what: str) -> str:
    if isinstance(value, str) and not value.strip():
        return ""
    return short_text(value, what)
