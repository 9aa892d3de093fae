"""Calendar periods such as "3 years"."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from typing import Any, TypeVar

from dateutil.relativedelta import relativedelta
from pydantic_core import CoreSchema, core_schema

from faceauth.errors import InputError

Moment = TypeVar("Moment", bound=date)

_DAYS_IN = {"day": 1, "month": 365.25 / 12, "year": 365.25}
_MAX_DAYS = 100 * 365.25


@dataclass(frozen=True, slots=True)
class Period:
    count: int
    unit: str

    @classmethod
    def parse(cls, text: object) -> "Period":
        found = re.fullmatch(r"\s*(\d{1,5})\s*(day|month|year)s?\s*", str(text).lower())
        if not found:
            raise ValueError(f'{text!r} is not a period such as "45 days", "6 months" or "1 year"')
        period = cls(int(found[1]), found[2])
        if period.rough_days > _MAX_DAYS:
            raise ValueError(f"{period} is longer than 100 years")
        return period

    @classmethod
    def argument(cls, text: object, name: str) -> "Period":
        try:
            return cls.parse(text)
        except ValueError as error:
            raise InputError(f"{name}: {error}") from None

    @property
    def rough_days(self) -> float:
        """For comparing limits with each other. Deadlines come from `after`."""
        return self.count * _DAYS_IN[self.unit]

    def after(self, start: Moment) -> Moment:
        """Months and years keep the day of the month, or stop at the month's end."""
        if self.unit == "day":
            return start + timedelta(days=self.count)
        return start + _months(self.count * (12 if self.unit == "year" else 1))

    def before(self, end: Moment) -> Moment:
        return Period(-self.count, self.unit).after(end)

    def __str__(self) -> str:
        return f"{self.count} {self.unit}{'' if self.count == 1 else 's'}"

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            cls.parse, serialization=core_schema.to_string_ser_schema()
        )


@cache
def _months(count: int) -> relativedelta:
    """Making one takes twice as long as adding it."""
    return relativedelta(months=count)
