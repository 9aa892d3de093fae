"""The process of the `faceauth` command."""

import atexit
import os
import sys
from contextlib import suppress

from faceauth import cli


def main() -> None:
    """Exits without taking Python's modules apart, which is a twentieth of a short command's time."""
    statuses: list[object] = []
    atexit.register(_exit_at_once, statuses)  # The first to be registered is the last to run.
    try:
        cli.main()
    except SystemExit as stop:
        statuses.append(stop.code or 0)
        raise


def _exit_at_once(statuses: list[object]) -> None:
    """Python's own exit reports whatever went wrong, such as output that cannot be written."""
    match statuses:
        case [int(status)]:
            with suppress(OSError, ValueError, AttributeError):
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(status)


if __name__ == "__main__":
    main()
