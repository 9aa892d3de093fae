"""Policy files, how they combine, and the notices and consent that follow from them."""

import re
import tomllib
from datetime import date
from pathlib import Path
from string import Template

import pytest
from hypothesis import given, strategies as st

import faceauth
from faceauth import ConsentError, FaceAuth, Flaw, InputError, PolicyError, Reason, check_signature
from faceauth._util.periods import Period
from faceauth.privacy.policy import load_policy, shipped_names
from faceauth.privacy.rules import Rules
from faceauth.settings import Settings
from support.helpers import DECLARED, enrol, probe

SHIPPED = [
    "baseline",
    "cn-pipl",
    "eu-gdpr",
    "jp-appi",
    "kr-pipa",
    "nist-800-63b",
    "uk-gdpr",
    "us-ca-ccpa",
    "us-co",
    "us-il-bipa",
    "us-tx-cubi",
    "us-wa",
]
PACKAGE = Path(faceauth.__file__).parent


@pytest.fixture
def own_policy(tmp_path):
    def write(kind, body):
        path = tmp_path / "ours.toml"
        path.write_text(
            f'title = "Ours"\n[[{kind}]]\ncite = "House rule 1"\nsource = "convention"\n{body}'
        )
        return ["baseline", str(path)]

    return write


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_policy_can_enrol_and_report(make, tmp_path, name):
    assert shipped_names() == SHIPPED
    auth = make(name)
    assert enrol(auth, "alice", scopes=["verify"]).photo_count == 3
    assert len(auth.write_report(tmp_path / "report")) == 4


def test_the_code_names_no_jurisdiction():
    names = re.compile(
        r"gdpr|bipa|illinois|texas|colorado|california|korea\b|china|japan\b|pip[al]\b", re.I
    )
    assert [path for path in PACKAGE.rglob("*.py") if names.search(path.read_text())] == []


@given(st.lists(st.sampled_from(SHIPPED), min_size=2, max_size=4))
def test_a_combination_is_as_strict_as_each_part(names):
    def rules(*chosen):
        return Rules(
            [load_policy(name, Path()) for name in chosen],
            Settings(controller="c", contact="c", **DECLARED),
        )

    together = rules(*names)
    for alone in map(rules, names):
        assert set(together.methods) <= set(alone.methods)
        assert together.idle_period.rough_days <= alone.idle_period.rough_days
        assert together.audit_period.rough_days >= alone.audit_period.rough_days
        assert together.high_level_for or not alone.high_level_for
        assert together.binding_terms.keys() >= alone.binding_terms.keys()
        assert not alone.guardian or together.guardian.below >= alone.guardian.below
        assert all(together.ban_on(scope) for scope in faceauth.Scope if alone.ban_on(scope))


def test_a_policy_says_what_it_needs_and_leaves_nothing_behind(tmp_path):
    with pytest.raises(PolicyError, match=r"`retention`.*`assessment`.*`alternative`"):
        FaceAuth.create(controller="c", contact="c", policy="eu-gdpr")
    with pytest.raises(PolicyError, match="did you mean 'eu-gdpr'"):
        FaceAuth.create(controller="c", contact="c", policy="eu-gpdr")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("kind", "body", "cause"),
    [
        ("guardian", "belov = 16", "unknown key 'guardian.1.belov' .did you mean 'below'"),
        ("gaurdian", "below = 16", "unknown key 'gaurdian'"),
        ("retention", 'clock = "last_interaction"\nwithin = "soon"', "retention.1.within"),
        ("consent_methods", 'accepted = ["oral"]', "conflict: no consent method"),
        ("audit", 'at_least = "2 years"\nat_most = "1 year"', "conflict"),
        (
            "retention",
            'clock = "last_interaction"\nwithin = "6 months"',
            "House rule 1 allows 6 months",
        ),
    ],
)
def test_typos_and_conflicts_are_errors(make, own_policy, kind, body, cause):
    with pytest.raises(PolicyError, match=cause):
        make(own_policy(kind, body))


def test_a_users_policy_is_copied_into_the_home_and_enforced(make, reopen, own_policy, tmp_path):
    make(own_policy("ban", 'what = "searching"\nscopes = ["identify"]'))
    (tmp_path / "ours.toml").unlink()
    with pytest.raises(PolicyError, match=r"bans searching \(House rule 1\)"):
        reopen().identify(probe("alice"))


def test_an_undeclared_setting_triggers_the_bans(make, reopen):
    with pytest.raises(PolicyError, match="until you declare `setting`"):
        make().grant_consent("alice", "signed", "expression")
    assert reopen(setting="Home").grant_consent("alice", "signed", "expression")["scopes"] == [
        "expression"
    ]


def test_a_purpose_outside_a_bans_exceptions_is_refused(make):
    with pytest.raises(PolicyError, match="6-1-1314"):
        make("us-co", setting="workplace", purpose="location tracking")
    assert "timekeeping" in make("us-co", setting="workplace", purpose="Timekeeping").notice()


def test_nist_raises_the_threshold_and_cannot_be_undercut(make, reopen):
    assert make("nist-800-63b").threshold == 0.62
    with pytest.raises(PolicyError, match=r"needs 0\.62"):
        reopen(threshold=0.55)


def test_every_language_has_every_phrase_with_the_same_values():
    def shape(language):
        tables = tomllib.loads((PACKAGE / f"locales/{language}.toml").read_text())
        return {
            (table, key): set(Template(text).get_identifiers())
            for table in tables
            for key, text in tables[table].items()
        }

    for path in PACKAGE.glob("locales/*.toml"):
        assert shape(path.stem) == shape("en"), path.stem
    assert {("hints", word) for word in (*Reason, *Flaw)} - shape("en").keys() == {
        ("hints", "low_quality")
    }


@pytest.mark.parametrize(
    ("language", "period"), [("en", "1 year after"), ("ko", "1년"), ("zh", "1年"), ("ja", "1年")]
)
def test_the_notice_is_generated_and_translations_are_marked(make, language, period):
    notice = make(controller="$contact & Co").notice(language)
    assert all(
        part in notice for part in ("$contact & Co", "privacy@acme.example", period, notice.version)
    )
    assert ("model-translated" in notice) == (language != "en")


def test_hints_follow_the_language_and_can_be_overridden(auth, reopen):
    assert reopen(language="ko").verify("alice", probe("alice")).hint == "환영합니다."
    (auth.settings.home / "locales").mkdir()
    (auth.settings.home / "locales/en.toml").write_text(
        'hints.match = "Come in."\nnotice.title = "Ours"'
    )
    assert reopen().verify("alice", probe("alice")).hint == "Come in."
    with pytest.raises(ConsentError, match="notice has changed"):
        reopen().grant_consent("bob", "signed", notice_version=auth.notice().version)


def test_a_new_purpose_needs_new_consent(auth, reopen, clock):
    changed = reopen(purpose="timekeeping")
    assert changed.verify("alice", probe("alice")).reason is Reason.NO_CONSENT
    assert not changed.identify(probe("alice"))
    assert [each.subject_id for each in changed.people("needs_consent")] == ["alice"]
    with pytest.raises(ConsentError, match="undated"):
        changed.grant_consent("alice", "signed", imported=True)
    changed.grant_consent("alice", "signed")
    assert changed.verify("alice", probe("alice"))
    assert not changed.identify(probe("alice"))


def test_consent_by_a_method_that_a_new_policy_rejects_lapses(make, reopen):
    auth = make("us-tx-cubi")
    auth.grant_consent("alice", "oral")
    auth.enroll("alice", probe("alice"))
    assert reopen(policy="us-il-bipa").verify("alice", probe("alice")).reason is Reason.NO_CONSENT


def test_the_receipt_has_the_standards_fields_and_a_signature(make):
    auth = make(address="1 Main St")
    receipt = auth.grant_consent("alice", "Electronic", born="1990-05-17")
    assert receipt.keys() >= {
        "schema_version",
        "record_id",
        "receipt_id",
        "subject_id",
        "notice",
        "language",
        "purpose",
        "data_types",
        "storage_locations",
        "retention",
        "jurisdiction",
        "recipients",
        "withdrawal_method",
        "alternative",
    }
    assert receipt["controllers"][0].keys() == {"party_id", "name", "address", "contact", "type"}
    assert receipt["event"].keys() >= {"time", "validity", "actor", "type", "state"}
    assert "1990-05" not in str(auth.export("alice"))
    key = auth.keys.status().public_key
    assert check_signature(receipt, key)
    assert not check_signature(receipt | {"scopes": ["verify", "identify"]}, key)


def test_a_school_must_settle_the_question_of_age(make):
    auth = make(setting="school")
    with pytest.raises(ConsentError, match="in a school"):
        auth.grant_consent("alice", "signed")
    assert auth.grant_consent("alice", "signed", adult=True)["event"]["state"] == "given"


def test_declining_puts_the_alternative_on_record(make):
    auth = make(alternative="a key card")
    assert auth.decline("bob")["alternative"] == "a key card"
    assert auth.verify("bob", probe("bob")).reason is Reason.NO_CONSENT
    assert [each["event"]["state"] for each in auth.export("bob")["consent_records"]] == ["refused"]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"method": "nod"}, InputError),
        ({"scopes": []}, InputError),
        ({"scopes": ["sell"]}, InputError),
        ({"given_at": "2031-01-01"}, ConsentError),
        ({"born": "03/04/2020"}, InputError),
    ],
)
def test_bad_consent_records_nothing(make, options, error):
    auth = make()
    with pytest.raises(error):
        auth.grant_consent("alice", **{"method": "signed"} | options)
    assert list(auth.people(include_former=True)) == []


@given(
    st.dates(date(2000, 1, 1), date(2099, 1, 1)),
    st.integers(1, 120),
    st.sampled_from(["day", "month", "year"]),
)
def test_a_period_never_strays_far_from_its_rough_length(start, count, unit):
    period = Period(count, unit)
    assert abs((period.after(start) - start).days - period.rough_days) < 3.5
