"""What can be said of a camera's address without showing its password."""

import re
import socket
import sys
from typing import TypeGuard
from urllib.parse import urlsplit

from faceauth.errors import CameraError
from faceauth.vision import pi_camera

FORMS = "a camera is a number, a /dev/ path, picamera, or an rtsp:// or http:// address"
PROBE_SECONDS = 3

_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
_ENCRYPTED = ("rtsps", "https")


def is_camera(source: str) -> bool:
    """Whether it is meant as one, and not as a file."""
    return is_stream(source) or _is_local(source)


def is_stream(source: object) -> TypeGuard[str]:
    return isinstance(source, str) and "://" in source


def public_name(source: object) -> str:
    """Cameras put passwords before the host, in the path and in the query, so only the host shows.

    Raises `CameraError` for what is no camera.
    """
    if isinstance(source, int) or _is_local(str(source)):
        return str(source)
    scheme, _, rest = str(source).partition("://")
    if not is_stream(source) or scheme.lower() not in _PORTS:
        raise CameraError(FORMS)
    authority, *after = re.split(r"[/?#]", rest, maxsplit=1)
    if "@" in "".join(after):  # The password itself may hold a slash.
        return f"{scheme}://..."
    return f"{scheme}://{authority.rpartition('@')[2]}"


def diagnosis(source: int | str) -> str:
    """Why a camera may send no picture, which OpenCV does not say."""
    if is_stream(source):
        return _stream_diagnosis(source)
    if sys.platform == "darwin":
        return (
            "allow this program under System Settings > Privacy & Security > Camera, "
            "and check that no other program is using it"
        )
    return "check that it is plugged in, and that no other program is using it"


def _is_local(source: str) -> bool:
    is_device = source.startswith("/dev/") and not source.startswith("/dev/shm/")
    return is_device or source.isdecimal() or source == pi_camera.NAME


def _stream_diagnosis(url: str) -> str:
    import ssl  # Slow to import, and only a stream that fails needs it.

    malformed = "check its address, in which a password must be URL-encoded"
    if public_name(url).endswith("..."):
        return malformed
    try:
        address = urlsplit(url)
        port = address.port or _PORTS[address.scheme]
        with socket.create_connection((address.hostname or "", port), PROBE_SECONDS) as connection:
            if address.scheme in _ENCRYPTED:
                context = ssl.create_default_context()
                context.wrap_socket(connection, server_hostname=address.hostname).close()
    except ssl.SSLCertVerificationError as error:
        return (
            f"its certificate is not trusted ({error.verify_message.rstrip('.')}): "
            "save it or its authority's as a PEM file, and set SSL_CERT_FILE to that"
        )
    except OSError as error:
        return f"it cannot be reached ({error.strerror or error})"
    except ValueError:  # Its message can quote the password.
        return malformed
    return "its host answers, so check the path and the password, and that it takes another viewer"
