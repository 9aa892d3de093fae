"""Enrolling, verifying and identifying."""

import numpy as np
import pytest

import faceauth
from faceauth import ConsentError, EnrollmentError, ImageError, InputError, Reason
from support.helpers import enrol, photos, probe

BLANK = np.zeros((99, 99, 3), np.uint8)


def test_the_right_person_is_accepted_and_another_is_not(auth):
    yes, no = auth.verify("alice", probe("alice")), auth.verify("alice", probe("bob"))
    assert (bool(yes), yes.reason, yes.subject_id, yes.liveness) == (True, "match", "alice", None)
    assert (bool(no), no.reason, no.subject_id) == (False, "no_match", None)
    assert no.score < yes.threshold == 0.57 < yes.score


def test_the_shortcuts_use_the_default_home(make, clock):
    make()
    faceauth.grant_consent("bob", method="signed", scopes=["verify", "identify"])
    faceauth.enroll("bob", photos("bob")[0])
    assert faceauth.verify("bob", probe("bob"))
    assert faceauth.identify(probe("bob")).subject_id == "bob"


def test_nothing_is_read_from_an_image_without_consent(auth):
    auth.grant_consent("carol", "signed", ["identify"])
    assert auth.verify("bob", b"not an image").reason is Reason.NOT_ENROLLED
    assert auth.verify("carol", b"not an image").reason is Reason.NO_CONSENT
    with pytest.raises(ConsentError, match="no consent"):
        auth.enroll("bob", b"not an image")


def test_an_unreadable_image_raises_is_audited_and_is_no_attempt(auth):
    for _ in range(7):
        with pytest.raises(ImageError):
            auth.verify("alice", b"not an image")
    assert auth.verify("alice", probe("alice"))
    assert len(list(auth.audit.entries(outcome="error"))) == 7


def test_identify_searches_only_those_who_allow_it(auth):
    enrol(auth, "bob", scopes=["verify"])
    enrol(auth, "carol")
    found = {
        name: auth.identify(probe(name)).subject_id for name in ("alice", "bob", "carol", "dave")
    }
    assert found == {"alice": "alice", "bob": None, "carol": "carol", "dave": None}
    auth.grant_consent("bob", "signed", "identify")
    auth.withdraw("alice", "identify")
    assert [auth.identify(probe(name)).subject_id for name in ("alice", "bob")] == [None, "bob"]
    assert auth.verify("alice", probe("alice"))


def test_identify_in_an_empty_gallery(make):
    assert make().identify(probe("alice")).reason is Reason.NO_MATCH


def test_identify_needs_a_margin_and_raises_its_threshold(auth):
    enrol(auth, "twin", face="alice")
    result = auth.identify(probe("alice"))
    assert (result.reason, result.subject_id) == (Reason.AMBIGUOUS, None)
    assert 0.57 < result.threshold < 0.59


def test_enrolment_reports_on_each_photo(make):
    auth = make()
    auth.grant_consent("bob", "signed")
    enrolment = auth.enroll("bob", [photos("bob")[0], BLANK, photos("bob")[1]])
    assert [(each.used, each.reason) for each in enrolment.photos] == [
        (True, None),
        (False, "no_face"),
        (True, None),
    ]
    assert (enrolment.photo_count, enrolment.photos[1].photo) == (2, "photo 2")
    assert "three" in enrolment.advice
    assert auth.enroll("bob", photos("bob")[2]).advice == ""


@pytest.mark.parametrize("counts", [(1, 1), (2, 1), (3, 3), (5, 5)])
def test_photos_of_two_people_are_refused(make, counts):
    auth = make()
    auth.grant_consent("bob", "signed")
    with pytest.raises(EnrollmentError, match="same person") as refusal:
        auth.enroll("bob", photos("bob")[: counts[0]] + photos("carol")[: counts[1]])
    assert not any(each.used for each in refusal.value.photos)
    assert auth.verify("bob", probe("bob")).reason is Reason.NOT_ENROLLED


def test_added_photos_must_match_unless_replacing(auth):
    with pytest.raises(EnrollmentError, match="does not match"):
        auth.enroll("alice", [photos("alice")[3], photos("bob")[0]])
    assert auth.person("alice").photos == 3
    assert auth.enroll("alice", photos("bob")[:2], replace=True).photo_count == 2
    assert auth.verify("alice", probe("bob"))
    assert not auth.verify("alice", probe("alice"))
    assert list(auth.audit.entries(action="enroll"))[-1].details["replace"] is True


@pytest.mark.parametrize(
    ("images", "error"),
    [
        ([], InputError),
        ([BLANK] * 101, InputError),
        (BLANK, EnrollmentError),
        ([probe("bob"), b"x"], ImageError),
    ],
    ids=range(4),
)
def test_a_failed_replacement_keeps_the_old_template(auth, images, error):
    with pytest.raises(error):
        auth.enroll("alice", images, replace=True)
    assert auth.verify("alice", probe("alice"))


def test_a_template_is_bound_to_its_model(auth, reopen, monkeypatch):
    monkeypatch.setattr("faceauth.matching.packs.ALIGNMENT", 99)
    changed = reopen()
    assert changed.verify("alice", probe("alice")).reason is Reason.OUTDATED_TEMPLATE
    assert not changed.identify(probe("alice"))
    assert [each.subject_id for each in changed.people("outdated")] == ["alice"]
    with pytest.raises(EnrollmentError, match="another model"):
        changed.enroll("alice", probe("alice"))
    changed.enroll("alice", photos("alice")[:3], replace=True)
    assert changed.verify("alice", probe("alice"))


def test_spellings_of_one_id_are_one_person(make):
    auth = make()
    enrol(auth, " Zoe\u0308  Ｅ１\u200b", face="bob")
    assert auth.verify("Zo\u00eb E1", probe("bob")).subject_id == "Zo\u00eb E1"


def test_ids_that_differ_in_case_are_neither_merged_nor_doubled(auth):
    assert auth.verify("Alice", probe("alice")).reason is Reason.NOT_ENROLLED
    with pytest.raises(InputError, match="letter case"):
        auth.grant_consent("ALICE", "signed")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.JPG", "file name"),
        (" ", "empty"),
        ("x" * 201, "longer"),
        ("a\x1b[2J", "control"),
        ("\ud800", "control"),
        (7.5, "must be text"),
    ],
    ids=range(6),
)
def test_a_bad_id_names_its_cause(auth, name, cause):
    with pytest.raises(InputError, match=cause):
        auth.verify(name, probe("alice"))


@pytest.mark.sqlite
def test_verify_many_gives_the_serial_results_in_order(auth, make, tmp_path):
    serial = make(home=tmp_path / "serial")
    enrol(serial, "alice")
    for each in (auth, serial):
        enrol(each, "bob")
    claims = [("alice", photo) for photo in photos("alice")] + [("bob", probe("carol"))] * 7
    claims = [*claims, ("bob", probe("bob")), ("nobody", BLANK), ("alice", BLANK)] * 8
    assert auth.verify_many(iter(claims), device="gate") == [
        serial.verify(*claim, device="gate") for claim in claims
    ]
    assert auth.audit.verify().entries == serial.audit.verify().entries


def test_an_unreadable_image_does_not_stop_a_batch(auth):
    results = auth.verify_many([("alice", b"x"), ("alice", probe("alice")), ("alice", "gone.jpg")])
    assert [(bool(each), each.reason) for each in results] == [
        (False, "unreadable"),
        (True, "match"),
        (False, "unreadable"),
    ]
    assert auth.verify_many([]) == []
