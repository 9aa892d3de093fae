"""Runs the snippets of a manual: today's, and the last release's."""

import re
import shlex
import tomllib
from pathlib import Path

import cv2
import pytest
import typer.main

import faceauth
from faceauth.cli.commands import whole_app
from faceauth.evaluation import stress
from support.helpers import STEPS, others, photos
from support.puppet import puppet

# These need a camera, a terminal, a network or a value from the reader, so only their options are checked.
NOT_RUN = re.compile(
    r"--camera|watch|household|serve|models pull|buffalo|\$|/srv|--keys|cp949|keys (export|destroy)|--calibrate|doctor"
)


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def desk(run, orl, tmp_path, monkeypatch):
    """The files that the pages name."""
    for name, photo in zip(("a", "b", "a1", "a2", "a3", "masked"), photos("alice"), strict=False):
        cv2.imwrite(f"{name}.jpg", cv2.imread(str(photo)))
    cv2.imwrite("door.jpg", puppet("alice").still)
    orl("volunteers", others()[:5])
    Path("groups.csv").write_text("alice,a\nbob,a\n")
    Path("staff.csv").write_text("id,photos,consent\nalice,people/alice,signed\n")
    monkeypatch.setattr(stress, "PEOPLE", 2)
    monkeypatch.setattr("faceauth.vision.cameras.Camera.__init__", lambda *_, **__: None)
    return run


@pytest.fixture
def follow(desk, passive, fixed, tmp_path, monkeypatch):
    """Runs the snippets of one page of a manual."""
    monkeypatch.setenv("FACEAUTH_MODEL_DIR", str(passive.settings.model_dir))
    monkeypatch.setenv("FACEAUTH_EXPRESSION", "true")
    frames = puppet("alice").perform(STEPS)
    monkeypatch.setattr("faceauth.vision.cameras.Camera.__iter__", lambda _: iter(frames))
    monkeypatch.setattr("faceauth.vision.cameras.Camera.close", lambda _: None)
    names = {
        "auth": passive,
        "FaceAuth": faceauth.FaceAuth,
        "frames": frames,
        "photos": photos("alice")[:2],
        "labels": ["fear", "anger"],
    }

    def run_page(page):
        for number, (language, text) in enumerate(blocks(page)):
            if language == "toml":
                assert tomllib.loads(text)
            if language == "python":
                exec(text.replace('"home", controller', '"another", controller'), names)
            for line in text.replace("\\\n", "").splitlines() if language == "sh" else ():
                if command := re.search(r"(?:^|[ (])faceauth ([^#)&]*)", line):
                    if command[1].startswith("init"):
                        monkeypatch.setenv("FACEAUTH_HOME", str(tmp_path / f"home{number}"))
                    if NOT_RUN.search(line):
                        parse(shlex.split(command[1]))
                    else:
                        desk(command[1].replace("issue alice a1", "issue alice --replace a1"))

    return run_page


def parse(words):
    command = typer.main.get_command(whole_app())
    while words and hasattr(command, "commands") and words[0] in command.commands:
        command = command.commands[words.pop(0)]
    assert command.name
    command.make_context(command.name, words)
