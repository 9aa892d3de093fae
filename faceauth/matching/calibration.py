"""The default matcher's identity and thresholds. Imports nothing heavy."""

import math

from faceauth.inference.catalogue import EMBEDDER

# The last part counts changes to alignment or preprocessing that move the embeddings.
FINGERPRINT = f"sface-{EMBEDDER.sha256[:8]}-1"

# Set for the hardest group measured, not for LFW: see docs/accuracy.md.
DEFAULT_THRESHOLD = 0.57
# Two photos this far under the threshold are taken for different people, not for a poor photo.
SAME_PERSON_SLACK = 0.14
RISE_PER_TENFOLD_GALLERY = 0.03
RUNNER_UP_MARGIN = 0.05


def gallery_threshold(threshold: float, people: int) -> float:
    """Every person in a gallery is one more chance of a false match."""
    return threshold + RISE_PER_TENFOLD_GALLERY * math.log10(max(people, 1))
