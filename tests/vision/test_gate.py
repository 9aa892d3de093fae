"""Which photos the gate rights, lets through and turns away."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from faceauth.results import Flaw, Reason, Unusable
from faceauth.vision.appearance import appearance_of
from faceauth.vision.capture import capture, has_rival
from faceauth.vision.damage import camera, coverings
from faceauth.vision.damage.kinds import DAMAGES
from faceauth.vision.damage.photo import Photo
from faceauth.vision.decode import decode
from faceauth.vision.quality import MIN_STEADINESS, measure
from support import assets
from support.datasets import default_engine


@pytest.fixture(scope="module")
def detector():
    return default_engine().detector


@pytest.fixture(scope="module")
def faces(detector):
    """A colour portrait, and one photo each of ten people."""
    photos = [assets.portrait(), *(own[0] for own in list(assets.orl_people().values())[:10])]
    return [Photo.of(capture(detector, photo)) for photo in photos]


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_photo_on_its_side_or_upside_down_is_righted(detector, faces, quarters):
    for photo in faces:
        found = capture(detector, np.rot90(photo.pixels, quarters))
        assert np.array_equal(found.picture.pixels, photo.pixels)


def test_a_large_jpeg_on_its_side_is_righted_in_full_detail(detector):
    large = cv2.resize(decode(assets.portrait()).pixels, (2600, 2600))
    upright = capture(detector, large)
    found = capture(detector, cv2.imencode(".jpg", np.rot90(large))[1].tobytes())
    assert found.quality.size == pytest.approx(upright.quality.size, rel=0.05)


def test_a_group_upside_down_is_still_a_group(detector):
    inverted = np.rot90(decode(assets.group_photo()).pixels, 2)
    assert capture(detector, inverted) == Unusable(Reason.MULTIPLE_FACES)


@pytest.mark.parametrize("degrees", range(0, 180, 20))
def test_a_smear_in_any_direction_is_blurred(detector, faces, degrees):
    for photo in faces:
        found = capture(detector, camera.smeared(photo, 15, degrees))
        assert found == Unusable(Reason.LOW_QUALITY, Flaw.BLURRED)


def backlit(photo):
    """A dim face, whose cheek ends at a bright window."""
    places = photo.places()
    return np.where((places.real < 30)[..., None], 255, photo.pixels // 3).astype(np.uint8)


def test_a_window_behind_a_dim_face_is_no_smear(detector, faces):
    found = [capture(detector, backlit(photo), Flaw) for photo in faces]
    assert min(each.quality.steadiness for each in found) >= MIN_STEADINESS


def test_a_window_behind_a_smeared_face_does_not_excuse_it(detector, faces):
    for photo in faces:
        found = capture(detector, camera.smeared(photo, 15, 0), Flaw)
        bright = found.aligned // 3
        bright[:, :30] = 255
        assert measure(found.picture, found.face, bright).steadiness < MIN_STEADINESS


@pytest.mark.parametrize("spacing", [12, 18, 24])
def test_a_mesh_printed_over_the_face_is_refused(detector, faces, spacing):
    found = [capture(detector, DAMAGES["overprint"].photographed(each, spacing)) for each in faces]
    assert all(isinstance(each, Unusable) for each in found)
    assert Unusable(Reason.LOW_QUALITY, Flaw.PATTERNED) in found


@pytest.mark.parametrize("period", [18, 24, 34])
def test_a_face_under_bands_of_shadow_is_refused(detector, faces, period):
    found = [capture(detector, camera.striped(photo, period)) for photo in faces]
    assert all(isinstance(each, Unusable) for each in found)


def test_a_face_in_dim_light_passes_or_is_asked_for_more(detector, faces):
    flaws = set()
    for photo in faces:
        gain = 28 / capture(detector, photo.pixels).quality.brightness
        found = capture(detector, camera.exposed(photo, gain))
        flaws.add(found.flaw if isinstance(found, Unusable) else None)
    assert flaws == {None, Flaw.TOO_DARK}


def test_a_second_face_is_a_rival_only_if_it_could_be_a_subject(faces):
    subject = faces[0].face
    assert has_rival([subject, subject])
    assert not has_rival([subject, replace(subject, confidence=0.65)])
    assert has_rival([subject, replace(subject, confidence=0.65), subject])


def test_a_cat_is_refused_any_way_up(detector):
    cat = decode(assets.cat()).pixels
    for quarters in range(4):
        assert isinstance(capture(detector, np.rot90(cat, quarters)), Unusable)


def test_a_mask_is_seen_and_a_bare_face_is_not_taken_for_one(detector, faces):
    masked = [capture(detector, coverings.in_mask(photo, 0.9)) for photo in faces]
    passed = [each for each in masked if not isinstance(each, Unusable)]
    assert len(passed) >= 8
    assert all(appearance_of(each.aligned).wears_mask for each in passed)
    bare = [capture(detector, photo.pixels) for photo in faces]
    assert not any(appearance_of(each.aligned).wears_mask for each in bare)


def test_the_gate_lets_clean_photos_through(detector):
    photos = [photo for own in assets.orl_people().values() for photo in own]
    refused = [photo for photo in photos if isinstance(capture(detector, photo), Unusable)]
    assert len(refused) <= 1
