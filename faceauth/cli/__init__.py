"""The `faceauth` command. It calls `FaceAuth` and holds no rules of its own."""

import gc
import os
import sys


def main() -> None:
    # Most of a command's time is imports, which make many objects and no garbage.
    gc.set_threshold(200_000)
    # Pydantic would search every installed package for plugins, and show them each record.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    from faceauth.cli.commands import run

    run(sys.argv[1:] or ["--help"])
