"""The detector and the matcher together: an image in, a vector out."""

from collections.abc import Callable
from functools import lru_cache

import cv2

from faceauth.inference.networks import Runtime, open_detector
from faceauth.matching.deep import DeepMatcher
from faceauth.matching.protocol import Matcher, Vector
from faceauth.results import Unusable
from faceauth.settings import Settings
from faceauth.vision.capture import capture
from faceauth.vision.decode import ImageInput
from faceauth.vision.detect import Detector


class Engine:
    """Holds no one's data, and is safe to share between threads and homes."""

    def __init__(
        self, runtime: Runtime, matcher: Callable[[Runtime], Matcher] = DeepMatcher
    ) -> None:
        # OpenCV's pool is process-wide, so it is only ever narrowed to the quota.
        cv2.setNumThreads(min(cv2.getNumThreads(), runtime.thread_count))
        self.detector = Detector(open_detector(runtime))
        self.matcher = matcher(runtime)

    def describe(self, image: ImageInput) -> Vector | Unusable:
        found = capture(self.detector, image)
        return found if isinstance(found, Unusable) else self.matcher.describe(found)


def runtime_of(settings: Settings) -> Runtime:
    return Runtime(settings.model_dir, settings.cache_dir, settings.threads)


@lru_cache(maxsize=2)
def shared_engine(runtime: Runtime) -> Engine:
    return Engine(runtime)
