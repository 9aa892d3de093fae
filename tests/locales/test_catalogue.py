"""Shipped languages, and those that a home adds."""

import re

import pytest
import tomli_w

from faceauth import InputError, SettingsError
from faceauth.locales import catalogue
from support.helpers import probe
from support.languages import add_language, disguised

ENGLISH = catalogue.shipped("en")
TRANSLATIONS = catalogue.codes(None)[1:]


@pytest.mark.parametrize("code", TRANSLATIONS)
def test_no_shipped_sentence_is_left_in_english(code):
    for table, phrases in catalogue.shipped(code).items():
        for key, text in phrases.items():
            words = re.sub(r"\$\{\w+\}|model-translated", "", text)
            assert not re.search(r"(?i)\b(the|your|you|and|is|of|with)\b", words), (table, key)
            assert text != ENGLISH[table][key] or len(words.split()) < 2, (table, key)


def test_a_file_in_the_home_adds_a_language(auth, reopen):
    add_language(auth.settings.home, "el")
    greek = disguised()
    assert auth.notice("EL-gr").startswith(greek["notice"]["title"])
    assert auth.grant_consent("bob", "signed", language="el")["language"] == "el"
    assert reopen(language="el").verify("alice", probe("alice")).hint == greek["hints"]["match"]


@pytest.mark.parametrize(
    ("table", "key", "text", "cause"),
    [
        ("hints", "match", None, "lacks these phrases: hints.match;"),
        ("notice", "rights", " ", "lacks these phrases: notice.rights;"),
        ("notice", "purpose", "Σκοπός: ${σκοπός}", "notice.purpose (it must fill in ${purpose})"),
    ],
)
def test_english_fills_a_gap_and_doctor_names_it(auth, reopen, run, table, key, text, cause):
    tables = disguised()
    tables[table][key] = text
    if text is None:
        del tables[table][key]
    add_language(auth.settings.home, "el").write_text(tomli_w.dumps(tables))
    greek = reopen(language="el")
    assert greek.verify("alice", probe("alice"))
    assert greek.notice().startswith(tables["notice"]["title"])
    assert (
        catalogue.load("el", auth.settings.home)[table][key] == catalogue.shipped("en")[table][key]
    )
    assert "el" in catalogue.names(auth.settings.home)
    assert cause in run("doctor", 1).out


def test_a_misspelt_key_is_refused(auth):
    add_language(auth.settings.home, "el").write_text('hints.spof = "x"')
    with pytest.raises(SettingsError, match="did you mean 'spoof'"):
        auth.notice("el")
    assert "el" not in catalogue.names(auth.settings.home)


def test_a_region_rewords_its_language(auth):
    (auth.settings.home / "locales").mkdir()
    (auth.settings.home / "locales/en_GB.toml").write_text('notice.title = "Please read"')
    assert auth.notice("en-GB").startswith("Please read\n\nWho is responsible")
    assert auth.notice("en-US").language == "en"


@pytest.mark.parametrize("language", ["it", "../faceauth", "English"])
def test_an_unknown_language_is_refused(auth, reopen, language):
    with pytest.raises(InputError, match="is not a language"):
        auth.notice(language)
    with pytest.raises(SettingsError, match="is not a language"):
        reopen(language=language)


def test_the_command_writes_a_file_to_translate_and_checks_it(auth, run):
    run("languages add it")
    assert "lacks these phrases: language.name, hints.match" in run("languages", 1).out
    assert "it" not in catalogue.names(auth.settings.home)
    path = auth.settings.home / "locales/it.toml"
    path.write_text(re.sub(r"(?m)^# (?=\w+ =)", "", path.read_text()))
    assert "lacks" not in run("languages").out


def test_the_homes_own_words_can_be_translated(auth, reopen):
    (auth.settings.home / "locales").mkdir()
    (auth.settings.home / "locales/de.toml").write_text('texts."a key card" = "eine Karte"')
    assert "Die Alternative: eine Karte." in reopen(alternative="a key card").notice("de")
    assert "Die Alternative: a PIN." in reopen(alternative="a PIN").notice("de")
