import numpy as np
import pytest

from faceauth.liveness.views import FACE_LEVEL, SIDE, Views, equalised
from faceauth.vision.geometry import Face


def face_at(centre, size=100):
    return Face(centre, size, 1.3, (), 1)


@pytest.mark.parametrize("level", [60, 120, 170])
def test_a_dim_and_a_bright_face_get_one_exposure(level):
    pixels = np.full((240, 320, 3), 255, np.uint8)
    pixels[60:180, 100:220] = level
    views = Views(pixels, face_at(160 + 120j))
    exposed = views.exposed(views.square(2))
    assert exposed[36, 40] == pytest.approx(255 * FACE_LEVEL, abs=1)
    assert exposed[0, 0].min() == 255


@pytest.mark.parametrize("level", [0, 220, 255])
@pytest.mark.parametrize("face", [face_at(0), face_at(330 + 250j), face_at(160 + 120j, 400)])
def test_a_face_at_the_edge_or_larger_than_the_frame_has_every_view(face, level):
    """No curve mends a black face, or one that is blown out."""
    views = Views(np.full((240, 320, 3), level, np.uint8), face)
    for view in (views.square(2.7), views.tall(2.7), views.reflected(2.7)):
        assert np.array_equal(views.exposed(view), np.full((SIDE, SIDE, 3), level))
        assert equalised(view).shape == view.shape
