"""Templates that learn, and the hint for a mask."""

import cv2
import numpy as np
import pytest

from faceauth import ConsentError, EnrollmentError, Flaw, Reason
from faceauth.vision.capture import capture
from faceauth.vision.damage import coverings
from faceauth.vision.damage.photo import Photo
from faceauth.vision.decode import decode
from support.datasets import default_engine
from support.helpers import photos, probe

SCOPES = ["verify", "identify", "learn"]


def in_colour(photo, mask=False):
    """With room round it, and as warm as the stand-in for the passive check takes for live."""
    pixels = decode(photo).pixels
    if mask:
        pixels = coverings.in_mask(Photo.of(capture(default_engine().detector, pixels)), 0.9)
    framed = cv2.copyMakeBorder(pixels, 120, 120, 120, 120, cv2.BORDER_CONSTANT, value=(90,) * 3)
    framed[..., 0] = framed[..., 0] * 0.7
    framed[..., 1] = framed[..., 1] * np.linspace(0.6, 1, len(framed))[:, None]
    return framed


@pytest.fixture
def learner(passive):
    """Bob is enrolled from one photo, and lets his template learn."""
    passive.grant_consent("bob", "signed", SCOPES)
    passive.enroll("bob", photos("bob")[0])
    return passive


def visit(auth, photo=None, **options):
    return auth.verify("bob", in_colour(photo or probe("bob")), **{"liveness": True} | options)


def actions_on(auth, name):
    return [each["action"] for each in auth.export(name)["audit"]]


def template(auth):
    return auth.export("bob", include_template=True)["template"]


def test_a_live_visit_refines_the_template_and_withdrawing_undoes_it(learner):
    enrolled = template(learner)
    first = visit(learner).score
    assert visit(learner).score > first + 0.02
    assert learner.identify(in_colour(probe("bob"))).score > first + 0.02
    assert template(learner)["learned_from"] == 2
    assert "learned_float32_little_endian_base64" in template(learner)
    assert actions_on(learner, "bob").count("learn") == 2
    learner.withdraw("bob", ["learn"])
    assert template(learner) == enrolled
    assert visit(learner).score == first


def test_nothing_is_learned_without_liveness_a_match_or_the_scope(learner):
    assert visit(learner, liveness=False)
    assert not visit(learner, probe("alice"))
    assert template(learner)["learned_from"] == 0
    assert learner.verify("alice", in_colour(probe("alice")), liveness=True)
    assert learner.export("alice")["template"]["learned_from"] == 0


def test_under_a_hold_what_was_learned_stays_until_its_release(learner):
    visit(learner)
    learner.hold("bob", "a claim")
    learner.withdraw("bob", ["learn"])
    assert template(learner)["learned_from"] == 1
    learner.release("bob")
    assert template(learner)["learned_from"] == 0


def test_photos_added_later_outlast_the_withdrawal(learner):
    visit(learner)
    learner.enroll("bob", photos("bob")[1])
    added = template(learner)["added_float32_little_endian_base64"]
    learner.withdraw("bob", ["learn"])
    assert template(learner)["added_float32_little_endian_base64"] == added
    assert "learned_float32_little_endian_base64" not in template(learner)


def test_cross_fades_neither_let_another_in_nor_shut_the_owner_out(learner):
    own, other = (
        capture(default_engine().detector, probe(name)).aligned for name in ("bob", "alice")
    )
    before = visit(learner, liveness=False).score
    taken = 0
    for share in (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8):
        fade = cv2.addWeighted(own, 1 - share, other, share, 0)
        try:
            taken += learner.enroll("bob", [fade] * 4).photo_count > 1
        except EnrollmentError:
            break
    assert 0 < taken < 7
    assert not learner.verify("bob", probe("alice"))
    assert visit(learner, liveness=False).score >= before


def test_another_matcher_does_not_offer_the_scope(make):
    auth = make(matcher="lbp")
    assert "learn" not in auth.notice()
    with pytest.raises(ConsentError, match="do not learn"):
        auth.grant_consent("bob", "signed", SCOPES)


def test_a_masked_face_that_fails_is_asked_to_lower_it_and_is_counted(auth):
    masked = in_colour(probe("bob"), mask=True)
    result = auth.verify("alice", masked)
    assert (result.reason, result.flaw) == (Reason.NO_MATCH, Flaw.MASKED)
    assert "mask" in result.hint
    assert auth.export("alice")["failed_attempts"] == 1
    assert auth.verify_many([("alice", masked)] * 2)[1].flaw is Flaw.MASKED
    door = auth.door("front")
    assert door.verify("alice", masked) == door.verify("nobody", masked)
    assert "mask" in door.verify("nobody", masked).hint
    assert "mask" not in door.verify("nobody", probe("bob")).hint


def test_a_masked_face_that_matches_is_let_in_and_teaches_nothing(learner):
    engine = default_engine()
    every = (in_colour(photo, mask=True) for photo in photos("bob"))
    masked = next(each for each in every if hasattr(engine.describe(each), "shape"))
    learner.enroll("bob", masked, replace=True)
    assert learner.verify("bob", masked, liveness=True)
    assert template(learner)["learned_from"] == 0
