"""Decodes a video: a file with OpenCV, and bytes with PyAV, which needs no file."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from faceauth._util.extras import needing
from faceauth.errors import ImageError
from faceauth.vision import budget, media
from faceauth.vision.budget import Footprint
from faceauth.vision.decode import OUT_OF_MEMORY, Pixels, is_out_of_memory

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import InputContainer

MAX_FRAMES = 3600

_NOT_A_VIDEO = "not a video (MP4, MOV, WebM, MKV, AVI, MPEG or WMV), or damaged"
# Decoders pad a frame to whole blocks, and count the padding against their limit.
_BLOCK = 128


@dataclass(frozen=True, slots=True)
class Frame:
    """`seconds` is the time that the recording itself gives the frame."""

    seconds: float
    pixels: Pixels = field(repr=False)


def read_video(source: media.Encoded) -> Iterator[Frame]:
    """Upright frames, timed from the first. Raises `ImageError`, with the file's name."""
    try:
        # Some builds of OpenCV, such as the wheel for Intel Macs, have no FFmpeg.
        if media.is_path(source) and cv2.videoio_registry.hasBackend(cv2.CAP_FFMPEG):
            frames = _from_file(Path(source))
        else:
            frames = _from_memory(source)
        start = None
        for frame in frames:
            if start is None:
                start = frame.seconds
            yield Frame(frame.seconds - start, frame.pixels)
        if start is None:
            raise ImageError(_NOT_A_VIDEO)
    except (ImageError, MemoryError, cv2.error) as error:
        cause = OUT_OF_MEMORY if is_out_of_memory(error) else error
        raise ImageError(f"{media.name_of(source, 'the video')}: {cause}") from error


def footprint_of(content: bytes) -> Footprint:
    """From the header and a count of the packets, which stops just past `MAX_FRAMES`."""
    with _opened(content) as (container, stream):
        codec = stream.codec_context
        size = Footprint(codec.width, codec.height, budget.VIDEO_BYTES)
        packets = (packet for packet in container.demux(stream) if packet.size)
        return replace(size, frames=sum(1 for _ in islice(packets, MAX_FRAMES + 1)))


def check_count(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise ImageError(f"the clip is longer than the limit of {MAX_FRAMES} frames; trim it")


def _from_file(path: Path) -> Iterator[Frame]:
    if not media.container_of(media.head_of(path)):
        raise ImageError(_NOT_A_VIDEO)
    with _capturing(path) as capture:
        width = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
        height = int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        Footprint(width, height, budget.VIDEO_BYTES).require_allowed()
        # Only a guess for a browser's recording, which states neither its length nor its rate.
        if capture.get(cv2.CAP_PROP_FRAME_COUNT) > MAX_FRAMES:
            check_count(_count_packets(path))
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Off by default in OpenCV 4.11.
        while (pixels := capture.read()[1]) is not None:
            yield Frame(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, np.asarray(pixels))


def _count_packets(path: Path) -> int:
    with _capturing(path) as capture:
        capture.set(cv2.CAP_PROP_FORMAT, -1)  # Packets as they are, undecoded.
        return sum(1 for _ in islice(iter(capture.grab, False), MAX_FRAMES + 1))


@contextmanager
def _capturing(path: Path) -> Iterator[cv2.VideoCapture]:
    # By an absolute path, which FFmpeg cannot take for an address or a protocol.
    capture = cv2.VideoCapture(os.fsdecode(path.absolute()), cv2.CAP_FFMPEG)
    try:
        if not capture.isOpened():
            raise ImageError(_NOT_A_VIDEO)
        yield capture
    finally:
        capture.release()


def _from_memory(source: media.Encoded) -> Iterator[Frame]:
    content = media.content_of(source)
    size = footprint_of(content)
    size.require_allowed()
    check_count(size.frames)
    with _opened(content) as (container, stream):
        # A stream can change its size midway, and must not outgrow the size that was allowed.
        padded = (size.width + _BLOCK) * (size.height + _BLOCK)
        stream.codec_context.options = {"max_pixels": str(padded)}
        stream.codec_context.thread_count = 1  # Each more keeps frames of its own.
        interval = 1 / float(stream.guessed_rate or 30)
        for index, frame in enumerate(container.decode(stream)):
            if index >= 2 * size.frames:  # A packet holds one frame, or two fields.
                raise ImageError(_NOT_A_VIDEO)
            seconds = index * interval if frame.time is None else frame.time
            pixels = np.rot90(frame.to_ndarray(format="bgr24"), round(frame.rotation / 90))
            yield Frame(seconds, np.ascontiguousarray(pixels, np.uint8))


@contextmanager
def _opened(content: bytes) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    if not (kind := media.container_of(content)):
        raise ImageError(_NOT_A_VIDEO)
    with needing("video"):
        import av

    # Opening may decode a frame to learn about it, so a limit on its size applies already.
    options = {"protocol_whitelist": "none", "max_pixels": str(4096 * 4096), "threads": "1"}
    lenient: dict[str, Any] = {}
    if int(av.__version__.partition(".")[0]) < 19:  # Or a title that is not UTF-8 is an error.
        lenient["metadata_errors"] = "ignore"
    try:
        with av.open(
            io.BytesIO(content), "r", format=kind, options=options, **lenient
        ) as container:
            streams = [each for each in container.streams.video if each.codec_context]
            if not streams:
                raise ImageError("it holds no picture in a format that can be read")
            yield container, streams[0]
    except MemoryError:
        raise ImageError(OUT_OF_MEMORY) from None
    except (av.FFmpegError, OSError, ValueError) as error:
        raise ImageError(_NOT_A_VIDEO) from error
