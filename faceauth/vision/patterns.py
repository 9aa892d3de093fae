"""Finds a pattern that lies over a face: a card's mesh, a fence, a print's dots or a double image.

Such a pattern can move an embedding in any direction, so no statistic of embeddings shows it.
"""

import cv2
import numpy as np

from faceauth.vision.decode import Pixels

_SIDE = 64
_NEIGHBOURHOOD = (5, 5)
# In grey levels. A faint line then counts for as much as the edge of an eye.
_MAX_DETAIL = 6
# A face's own features repeat sideways, so only shifts of this many rows or more count.
_MIN_DROP = 7


def repetition_in(grey: Pixels) -> float:
    """The sharpest peak of the fine detail's autocorrelation, from 0 to 1."""
    square = grey[:_SIDE, :_SIDE]
    detail = np.subtract(square, cv2.blur(square, _NEIGHBOURHOOD), dtype=np.float32)
    detail = detail.clip(-_MAX_DETAIL, _MAX_DETAIL)
    if not square.all():  # The edge of a tight crop is no part of the photo.
        detail *= cv2.erode(square, np.ones((7, 7), np.uint8)) > 0
    spectrum = cv2.dft(detail)
    power = cv2.mulSpectrums(spectrum, spectrum, 0, conjB=True)
    by_shift = cv2.idft(power, flags=cv2.DFT_REAL_OUTPUT)
    peaks = by_shift - cv2.blur(by_shift, _NEIGHBOURHOOD)
    return float(peaks[_MIN_DROP : _SIDE // 2].max() / (by_shift[0, 0] + 1))
