"""Tables for a terminal."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from rich.cells import cell_len

from faceauth._util.safe_text import for_terminal

_GAP = "  "


def lines_of(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """The headings, then a line for each row. No cell is cut or wrapped: an ID must survive a copy."""
    cells = ([for_terminal(_text(value)) for value in row] for row in rows)
    columns = map(_padded, zip(headings, *cells, strict=True))
    return [_GAP.join(row).rstrip() for row in zip(*columns, strict=True)]


def _padded(column: Sequence[str]) -> list[str]:
    width = max(map(cell_len, column))
    return [cell + " " * (width - cell_len(cell)) for cell in column]


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, tuple | list):
        return ",".join(map(str, value))
    return "" if value is None else str(value)
