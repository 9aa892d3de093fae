"""A Raspberry Pi's camera module, which OpenCV cannot open, behind the calls of a `VideoCapture`."""

from typing import Any

from faceauth.errors import CameraError
from faceauth.vision.decode import Pixels

NAME = "picamera"
SIZE = (640, 480)


def library() -> Any:
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        raise CameraError(
            "the Pi's camera needs `sudo apt install python3-picamera2`, and a virtual environment "
            f"made with --system-site-packages ({error})"
        ) from error
    return Picamera2


class PiCapture:
    def __init__(self) -> None:
        self._camera: Any = None
        self._frame: Pixels | None = None

    def grab(self) -> bool:
        try:
            if self._camera is None:
                self._camera = library()()
                # Picamera2's "RGB888" is blue, green, red in memory, which is OpenCV's order.
                self._camera.configure(
                    self._camera.create_video_configuration({"size": SIZE, "format": "RGB888"})
                )
                self._camera.start()
            self._frame = self._camera.capture_array()
        except (RuntimeError, IndexError, OSError):  # Busy, or not plugged in.
            return False
        return True

    def retrieve(self) -> tuple[bool, Pixels | None]:
        return True, self._frame

    def release(self) -> None:
        if self._camera:
            self._camera.close()
