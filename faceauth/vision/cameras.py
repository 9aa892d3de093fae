"""Live frames from a webcam or a network camera."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self, TypeAlias

import cv2
import numpy as np

from faceauth.errors import CameraError, InputError
from faceauth.vision import camera_addresses, pi_camera
from faceauth.vision.decode import ImageInput, Pixels
from faceauth.vision.sources import unshared

CameraInput: TypeAlias = "int | str | Camera | Iterable[ImageInput]"

PATIENCE_SECONDS = 20
# An open stream that sends nothing for this long is opened again.
STALL_SECONDS = 6
RETRY_SECONDS = 0.5

_ROTATIONS = {
    90: cv2.ROTATE_90_CLOCKWISE,
    180: cv2.ROTATE_180,
    270: cv2.ROTATE_90_COUNTERCLOCKWISE,
}


class Camera:
    """A live source: a webcam's number or device path, `picamera`, or an RTSP or HTTP address.

    Iterating gives the newest frame each time, never a backlog, turned clockwise by `rotate`
    degrees. It reconnects by itself, and raises `CameraError` after `patience` seconds without a
    frame. Close it, or use it in a `with`.
    """

    def __init__(
        self, source: int | str = 0, *, patience: float = PATIENCE_SECONDS, rotate: int = 0
    ) -> None:
        self.rotate = checked_rotation(rotate)
        self._source = int(source) if isinstance(source, str) and source.isdecimal() else source
        self._name = camera_addresses.public_name(self._source)
        self._patience = patience
        self._arrived = threading.Condition()
        self._closed = threading.Event()
        self._frame: Pixels | None = None
        self._wanted = False
        if self._source == pi_camera.NAME:
            pi_camera.library()
        elif sys.platform == "darwin" and not camera_addresses.is_stream(self._source):
            # macOS asks for the user's permission only when the main thread opens a camera.
            cv2.VideoCapture(self._source).release()
        self._reader = threading.Thread(target=self._read, name="faceauth-camera", daemon=True)
        self._reader.start()

    def __iter__(self) -> Iterator[Pixels]:
        return (frame for frame in self.frames_or_none(RETRY_SECONDS) if frame is not None)

    def frames_or_none(self, seconds: float) -> Iterator[Pixels | None]:
        """As iterating, but gives None each time that `seconds` pass without a frame."""
        silent = 0.0
        while True:
            frame = self._next_frame(seconds)
            if self._closed.is_set():
                return
            silent = silent + seconds if frame is None else 0
            if silent >= self._patience:
                raise CameraError(
                    f"no picture from camera {self._name} for {self._patience:g} s; "
                    + camera_addresses.diagnosis(self._source)
                )
            yield None if frame is None else rotated(frame, self.rotate)

    def stop(self) -> None:
        """End the frames without waiting, as a signal handler must."""
        self._closed.set()

    def close(self) -> None:
        """End the frames, and wait until the camera is free."""
        self.stop()
        with self._arrived:
            self._frame = None
            self._arrived.notify_all()
        self._reader.join(STALL_SECONDS + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Camera({self._name!r})"

    def _next_frame(self, seconds: float) -> Pixels | None:
        with self._arrived:
            self._frame = None
            self._wanted = True
            self._arrived.wait_for(
                lambda: self._frame is not None or self._closed.is_set(), seconds
            )
            frame = self._frame
            self._frame = None
            self._wanted = False
        return frame

    def _read(self) -> None:
        while not self._closed.is_set():
            capture = self._open()
            try:
                while not self._closed.is_set() and capture.grab():
                    # Converting a frame costs more than dropping it, so only those awaited are.
                    if self._wanted and (frame := capture.retrieve()[1]) is not None:
                        with self._arrived:
                            self._frame = np.asarray(frame)
                            self._arrived.notify_all()
            finally:
                capture.release()
            self._closed.wait(RETRY_SECONDS)

    def _open(self) -> cv2.VideoCapture | pi_camera.PiCapture:
        if self._source == pi_camera.NAME:
            return pi_camera.PiCapture()
        if not camera_addresses.is_stream(self._source):
            return cv2.VideoCapture(self._source)
        options = {
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: int(1000 * min(self._patience, 60)),
            cv2.CAP_PROP_READ_TIMEOUT_MSEC: 1000 * STALL_SECONDS,
            cv2.CAP_PROP_N_THREADS: 1,  # Each further decoding thread holds a frame back.
        }
        flat = [number for option in options.items() for number in option]
        return cv2.VideoCapture(self._source, cv2.CAP_FFMPEG, flat)


@contextmanager
def opened(camera: CameraInput, rotate: int) -> Iterator[Iterable[ImageInput]]:
    """Opens a camera that is given by name. Anything else is the caller's to turn and to close."""
    if isinstance(camera, int | str):
        with Camera(camera, rotate=rotate) as source:
            yield source
    else:
        yield camera


def for_seconds(frames: Iterable[ImageInput], seconds: float) -> Iterator[ImageInput]:
    """The time runs from the first frame, so a slow connection costs the person none of it."""
    deadline = None
    for frame in frames if isinstance(frames, Camera) else unshared(frames):
        deadline = deadline or time.monotonic() + seconds
        if time.monotonic() > deadline:
            return
        yield frame


def checked_rotation(degrees: int) -> int:
    if degrees != 0 and degrees not in _ROTATIONS:
        raise InputError(f"rotate must be 0, 90, 180 or 270 degrees clockwise, not {degrees!r}")
    return degrees


def rotated(pixels: Pixels, degrees: int) -> Pixels:
    """Turned clockwise."""
    return np.asarray(cv2.rotate(pixels, _ROTATIONS[degrees])) if degrees else pixels
