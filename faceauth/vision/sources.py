"""Tells a clip from a photo, and gives its frames: from a video, or from a list of images."""

import os
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import islice
from typing import TypeAlias

import numpy as np

from faceauth.errors import ImageError
from faceauth.vision import media, video
from faceauth.vision.decode import ImageInput

Clip: TypeAlias = media.Encoded | Iterable[ImageInput]

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".mpg", ".mpeg", ".3gp", ".wmv")
FRAMES_FOR_RATE = 90


def is_video(given: object) -> bool:
    """By a path's suffix where that says, and otherwise by the content."""
    if media.is_path(given):
        name = os.fsdecode(given).lower()
        if name.endswith(VIDEO_SUFFIXES + media.PHOTO_SUFFIXES):
            return name.endswith(VIDEO_SUFFIXES)
    try:
        return media.is_encoded(given) and bool(media.container_of(media.head_of(given)))
    except ImageError:
        return False  # Reading it as a photo will say what is wrong.


def is_clip(given: object) -> bool:
    if isinstance(given, np.ndarray):
        return False
    return is_video(given) if media.is_encoded(given) else isinstance(given, Iterable)


def frames_of(clip: Clip) -> Iterator[ImageInput]:
    """A recording is read to its end, so one that is too long is an error, not cut short."""
    return (image for _, image in timed_frames_of(clip))


def timed_frames_of(clip: Clip) -> Iterator[tuple[float | None, ImageInput]]:
    """Each frame after its time in seconds, which is None in a list of images."""
    frames: Iterable[tuple[float | None, ImageInput]]
    if isinstance(clip, media.Buffer) or media.is_encoded(clip):
        frames = ((frame.seconds, frame.pixels) for frame in video.read_video(clip))
    elif isinstance(clip, Iterable):
        video.check_count(len(clip) if isinstance(clip, Sized) else 0)
        frames = ((None, image) for image in unshared(clip))
    else:
        raise ImageError(f"expected a video or a list of frames, got {type(clip).__name__}")
    count = 0
    for count, frame in enumerate(frames, 1):
        video.check_count(count)
        yield frame
    if not count:
        raise ImageError("there are no frames")


def frame_rate(clip: Clip) -> float | None:
    """A video's frames a second, from the times of its first frames. A header may only guess."""
    if not media.is_encoded(clip):
        return None
    times = [frame.seconds for frame in islice(video.read_video(clip), FRAMES_FOR_RATE)]
    return (len(times) - 1) / times[-1] if times[-1] > 0 else None


def unshared(frames: Iterable[ImageInput]) -> Iterable[ImageInput]:
    """A frame is still looked at after the next is drawn, and a generator may refill one array."""
    if isinstance(frames, Sequence):
        return frames
    return (frame.copy() if isinstance(frame, np.ndarray) else frame for frame in frames)
