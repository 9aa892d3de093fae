"""A mirror that greets the household: python -m examples.mirror [CAMERA]"""

import sys

from faceauth import FaceAuth


def screens(auth, camera):
    """What to show, each time that it changes."""
    present = []
    for event in auth.watch(camera, device="mirror"):
        if event.event == "arrived":
            present.append(event.subject_id)
        elif event.subject_id in present:
            present.remove(event.subject_id)
        else:
            continue
        yield f"Hello, {' and '.join(present)}." if present else "(just a mirror)"


if __name__ == "__main__":
    with FaceAuth() as auth:
        for screen in screens(auth, sys.argv[1] if sys.argv[1:] else 0):
            print(screen)
