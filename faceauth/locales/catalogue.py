"""The files of phrases: those that are shipped, and those in a home's `locales` folder."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from string import Template
from typing import NamedTuple, TypeAlias

from faceauth._util.validation import read_toml, suggestion
from faceauth.errors import InputError, SettingsError

FOLDER_NAME = "locales"
ENGLISH = "en"
# With more of its phrases still in English, a language is a draft, and visitors are not offered it.
MAX_ENGLISH_SHARE = 0.5

Tables: TypeAlias = dict[str, dict[str, str]]

_SHIPPED = Path(__file__).parent
_CODE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8}){0,2}")
_OPEN_TABLES = ("purposes", "texts")  # Their keys are the home's own.
_KEYS_SHOWN = 20


class _Language(NamedTuple):
    """`gaps` names each phrase for which English stands in."""

    tables: Tables
    gaps: tuple[str, ...] = ()


def code_of(language: object) -> str:
    """ "pt_BR" is `pt-br`. Raises `InputError` for what is no language's code."""
    code = str(language).strip().lower().replace("_", "-")
    if not _CODE.fullmatch(code):
        raise InputError(f"{language!r} is not a language code, such as en, de or pt-br")
    return code


def files(home: Path | None) -> dict[str, Path]:
    """The home's own files, by language."""
    paths = sorted((home / FOLDER_NAME).glob("*.toml")) if home else []
    codes = {path.stem.lower().replace("_", "-"): path for path in paths}
    return {code: path for code, path in codes.items() if _CODE.fullmatch(code)}


def codes(home: Path | None) -> list[str]:
    return list(dict.fromkeys([*_shipped_codes(), *files(home)]))


def find(language: object, home: Path | None) -> str:
    """The code of the file that serves a language. `de-at` is served by `de` if it has none."""
    code = code_of(language)
    known = codes(home)
    for candidate in (code, _primary(code)):
        if candidate in known:
            return candidate
    raise InputError(
        f"{language!r} is not a language here; use one of: {', '.join(known)}, "
        f"or add it with `faceauth languages add {code}`"
    )


def names(home: Path | None) -> dict[str, str]:
    """Each language that is fit to offer, by its own name. `doctor` reports those that are left out."""
    phrases = sum(map(len, shipped(ENGLISH).values()))
    found = {}
    for code in codes(home):
        with suppress(SettingsError):
            language = _language(code, home)
            if len(language.gaps) <= MAX_ENGLISH_SHARE * phrases:
                found[code] = language.tables["language"]["name"]
    return found


@cache
def shipped(code: str) -> Tables:
    """Shared, so never change it."""
    return read_toml(_SHIPPED / f"{code}.toml", SettingsError)


def load(code: str, home: Path | None) -> Tables:
    """Raises `SettingsError` for a file that cannot be read, or has an unknown key."""
    return _language(code, home).tables


def require_whole(code: str, home: Path | None) -> None:
    """Raises as `load` does, and also if English has to stand in for any phrase."""
    if gaps := _language(code, home).gaps:
        more = f" and {len(gaps) - _KEYS_SHOWN} more" if len(gaps) > _KEYS_SHOWN else ""
        raise SettingsError(
            f"{files(home)[code]} lacks these phrases: {', '.join(gaps[:_KEYS_SHOWN])}{more}; "
            "they are shown in English"
        )


def _language(code: str, home: Path | None) -> _Language:
    path = files(home).get(code)
    if path is None:
        return _Language(shipped(code))
    try:
        saved = path.stat()
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from error
    return _load_own(code, path, (saved.st_mtime_ns, saved.st_size))


@lru_cache(maxsize=64)
def _load_own(code: str, path: Path, _version: tuple[int, int]) -> _Language:
    """Every request for a page asks, so a file is parsed only when it has changed."""
    own = _read(path)
    if _primary(code) not in _shipped_codes():
        return _filled_with_english(own, code)
    base = shipped(_primary(code))
    return _Language({table: base.get(table, {}) | own.get(table, {}) for table in base | own})


def template() -> str:
    """The English phrases as comments, so that one which is not translated counts as missing."""
    lines = (_SHIPPED / f"{ENGLISH}.toml").read_text(encoding="utf-8").splitlines()
    header = "# Translate each phrase, keep its ${values}, and remove the `#` in front of it.\n\n"
    return header + "".join(re.sub(r"^(?=\w+ =)", "# ", line) + "\n" for line in lines)


def values_of(phrase: str) -> set[str]:
    return set(Template(phrase).get_identifiers())


@cache
def _shipped_codes() -> tuple[str, ...]:
    others = sorted(path.stem for path in _SHIPPED.glob("*.toml") if path.stem != ENGLISH)
    return (ENGLISH, *others)


def _primary(code: str) -> str:
    return code.partition("-")[0]


def _read(path: Path) -> Tables:
    english: Tables = {"texts": {}, **shipped(ENGLISH)}
    tables = read_toml(path, SettingsError)
    for table, phrases in tables.items():
        if table not in english or not isinstance(phrases, dict):
            raise SettingsError(f"{path}: unknown table {table!r}{suggestion(table, english)}")
        for key, text in phrases.items():
            if key not in english[table] and table not in _OPEN_TABLES:
                meant = suggestion(key, english[table])
                raise SettingsError(f"{path}: unknown key '{table}.{key}'{meant}")
            if not isinstance(text, str):
                raise SettingsError(f"{path}: {table}.{key} must be text")
    return tables


def _filled_with_english(own: Tables, code: str) -> _Language:
    """A release may add a phrase, or a value to one, and that must not lock the doors."""
    gaps = []
    for table, phrases in shipped(ENGLISH).items():
        for key, english in phrases.items():
            text = own.setdefault(table, {}).setdefault(key, "")
            if english and not text.strip():
                gaps.append(f"{table}.{key}")
            elif values_of(text) != values_of(english):
                wanted = " and ".join(f"${{{name}}}" for name in sorted(values_of(english)))
                gaps.append(f"{table}.{key} (it must fill in {wanted or 'no value'})")
            else:
                continue
            own[table][key] = code if (table, key) == ("language", "name") else english
    return _Language(own, tuple(gaps))
