"""Shortens a command that looks at a few pictures and exits."""

import os
import sys

from faceauth.matching import packs
from faceauth.settings import Settings

# The loading thread needs Python's lock for a moment between reads, and would wait 5 ms each time.
_SWITCH_SECONDS = 0.0001


def load_embedder_meanwhile(settings: Settings) -> None:
    """The embedder loads on a second core while the first imports the rest of the code."""
    if "cv2" in sys.modules or packs.load_pack(settings) is not packs.DEFAULT:
        return
    # NumPy and OpenCV would each start threads that spin on that core, and that one face never needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from faceauth.inference.embedder import begin_opening
    from faceauth.inference.networks import Runtime
    from faceauth.inference.session import CUDA, is_installed

    if settings.device == "cpu" or not is_installed(CUDA):
        sys.setswitchinterval(_SWITCH_SECONDS)
        begin_opening(Runtime(settings.model_dir, settings.cache_dir, settings.threads))
