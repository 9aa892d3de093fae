import os
import random
from contextlib import ExitStack

import pytest
from hypothesis import settings

from faceauth import FaceAuth
from faceauth.liveness import sequences
from tests import assets
from tests.helpers import DECLARED, Clock, enrol
from tests.postgres_server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


ON_EITHER_DATABASE = (
    "audit",
    "concurrency",
    "decisions",
    "keys",
    "retention",
    "rights",
    "rosters",
    "scenarios",
    "store",
)


def pytest_addoption(parser):
    parser.addoption(
        "--postgres",
        action="store_true",
        help="run the store's tests on a PostgreSQL started for them",
    )


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        module = item.path.stem.removeprefix("test_")
        if not config.getoption("postgres"):
            return module != "postgres"
        return module in (*ON_EITHER_DATABASE, "postgres") and not item.get_closest_marker("sqlite")

    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session")
def server(request):
    if not request.config.getoption("postgres"):
        yield None
        return
    with Server() as started:
        yield started


@pytest.fixture(autouse=True)
def environment(tmp_path, monkeypatch, server):
    """No test touches the user's own home, keys or settings."""
    for name in [name for name in os.environ if name.startswith("FACEAUTH_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FACEAUTH_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("FACEAUTH_KEY_DIR", str(tmp_path / "keys"))
    monkeypatch.setenv("FACEAUTH_MODEL_DIR", str(assets.model_dir()))
    monkeypatch.setenv("FACEAUTH_CACHE_DIR", str(assets.CACHE / "graphs"))
    monkeypatch.setenv("FACEAUTH_TIMEZONE", "UTC")
    if server:
        monkeypatch.setenv("FACEAUTH_DATABASE_URL", server.new_database())
    monkeypatch.setattr(sequences, "_CHANCE", random.Random(0))


@pytest.fixture
def clock():
    return Clock("2027-01-10 09:00")


@pytest.fixture
def closing():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def make(clock, closing):
    """Creates the default home. Any policy but the baseline gets all that it could ask for."""

    def create(policy="baseline", **settings):
        declared = {} if policy in ("baseline", "us-il-bipa") else DECLARED
        values = (
            {"controller": "Acme GmbH", "contact": "privacy@acme.example"} | declared | settings
        )
        return closing(FaceAuth.create(clock=clock, policy=policy, **values))

    return create


@pytest.fixture
def reopen(clock, closing):
    return lambda *home, **settings: closing(FaceAuth(*home, clock=clock, **settings))


@pytest.fixture
def auth(make):
    """A home in which alice is enrolled."""
    auth = make()
    enrol(auth, "alice")
    return auth
