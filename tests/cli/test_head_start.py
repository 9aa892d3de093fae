"""Only a new process loads its embedder on a second thread."""

import subprocess
import sys

from faceauth import FaceAuth
from faceauth.inference.catalogue import DETECTOR, EMBEDDER
from support import assets
from support.helpers import enrol, probe


def verify(face):
    command = [sys.executable, "-m", "faceauth", "verify", "alice", probe(face)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_cold_verify_decides_and_names_a_damaged_embedder(tmp_path, monkeypatch):
    with FaceAuth.create(controller="Acme", contact="privacy@acme.example") as auth:
        enrol(auth, "alice")
    assert [verify(face).returncode for face in ("alice", "bob")] == [0, 1]
    models = tmp_path / "damaged"
    models.mkdir()
    (models / DETECTOR.name).symlink_to(assets.model_dir() / DETECTOR.name)
    (models / EMBEDDER.name).write_bytes(b"cut short")
    monkeypatch.setenv("FACEAUTH_MODEL_DIR", str(models))
    refused = verify("alice")
    assert refused.returncode == 2
    assert f"{EMBEDDER.name} is damaged" in refused.stderr


def test_a_quick_exit_loses_no_output_and_no_handler(tmp_path):
    FaceAuth.create(controller="Acme", contact="privacy@acme.example").close()
    script = """
import atexit
from faceauth import __main__, cli
run = cli.main
cli.main = lambda: (atexit.register(print, "handled", end=""), run())
__main__.main()
"""
    with (tmp_path / "out").open("w") as out:
        subprocess.run([sys.executable, "-c", script, "list", "--json"], stdout=out, check=True)
    assert (tmp_path / "out").read_text().split() == ["[]", "handled"]
