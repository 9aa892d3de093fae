"""The five points that a face is aligned on."""

import cmath
from dataclasses import replace

import numpy as np
import pytest

from faceauth.vision.align import REFERENCE
from faceauth.vision.capture import capture
from faceauth.vision.damage import camera
from faceauth.vision.damage.photo import Photo
from faceauth.vision.geometry import Similarity
from faceauth.vision.landmarks import LEFT_EYE, MOUTH, RIGHT_EYE
from faceauth.vision.points import PointFinder
from support import assets
from support.datasets import default_engine


@pytest.fixture(scope="module")
def engine():
    return default_engine()


@pytest.fixture(scope="module")
def captures(engine):
    photos = [assets.portrait(), *(own[0] for own in list(assets.orl_people().values())[:20])]
    return [capture(engine.detector, photo) for photo in photos]


def distance(points, others, face):
    """Their mean distance, in pixels of the aligned crop."""
    zoom = Similarity.fit(face.points, REFERENCE).zoom
    return np.abs(np.subtract(points, others)).mean() * zoom


def test_the_eyes_and_the_mouth_are_where_the_mesh_finds_them(engine, captures):
    distances = []
    for found in captures:
        mesh = engine.landmarker.fit(found.picture.pixels, found.face).flat
        meshed = [mesh[list(LEFT_EYE)].mean(), mesh[list(RIGHT_EYE)].mean(), *mesh[list(MOUTH)]]
        distances.append(distance(np.delete(found.face.points, 2), meshed, found.face))
    assert np.median(distances) < 1.3
    assert max(distances) < 3


@pytest.mark.parametrize("seed", range(3))
def test_points_that_start_out_of_place_end_in_the_same_place(captures, seed):
    random = np.random.default_rng(seed)
    finder = PointFinder()
    for found in captures:
        face = found.face
        scale = cmath.rect(random.uniform(0.85, 1.18), random.uniform(-0.5, 0.5))
        shift = complex(*random.uniform(-0.07, 0.07, 2)) * face.size
        astray = face.moved(Similarity.taking(face.centre, face.centre + shift, scale))
        placed = finder.place(found.picture.pixels, replace(face, points=astray.points))
        assert distance(placed.points, face.points, face) < 1.5


@pytest.mark.parametrize("degrees", [-35, -20, 20, 35])
def test_a_tilted_head_gives_the_embedding_of_an_upright_one(engine, degrees):
    upright = capture(engine.detector, assets.portrait())
    tilted = engine.describe(camera.rotated(Photo.of(upright), degrees))
    assert tilted @ engine.matcher.describe(upright) > 0.95
