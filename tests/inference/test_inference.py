"""Model files, rewritten graphs and threads."""

import http.server
import shutil
import ssl
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import onnx
import pytest

from faceauth import ModelError, hazmat
from faceauth.inference import embedder
from faceauth.inference.catalogue import DETECTOR, EMBEDDER
from faceauth.inference.cpus import usable_cpus
from faceauth.inference.download import ensure_model
from faceauth.inference.embedder import open_embedder
from faceauth.inference.graphs import sface, sface_weights
from faceauth.inference.networks import Runtime, open_detector
from faceauth.inference.session import Session
from faceauth.matching.deep import DeepMatcher
from faceauth.matching.engine import Engine
from faceauth.vision.decode import decode
from faceauth.vision.detect import Detector
from support import assets
from support.helpers import ORL, needs, probe, python
from support.servers import certificate_in


@pytest.fixture
def runtime():
    return Runtime(assets.model_dir(), assets.CACHE / "graphs")


@pytest.fixture
def publisher(tmp_path):
    """A server on loopback that has the detector, and a wrong file."""
    served = tmp_path / "served"
    served.mkdir()
    shutil.copy(assets.model_dir() / DETECTOR.name, served / "good")
    (served / "wrong").write_text("a login page")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield lambda *names: replace(
            DETECTOR, urls=tuple(f"http://127.0.0.1:{server.server_port}/{name}" for name in names)
        )
        server.shutdown()


def test_a_download_tries_each_address_and_checks_the_hash(publisher, tmp_path):
    path = ensure_model(publisher("gone", "wrong", "good"), tmp_path / "models")
    assert path.read_bytes() == (assets.model_dir() / DETECTOR.name).read_bytes()
    assert list(path.parent.iterdir()) == [path]
    assert path.stat().st_mode & 0o777 == 0o644


@needs("openssl")
def test_an_untrusted_certificate_is_named_with_a_fix_that_works(tmp_path, monkeypatch):
    files = certificate_in(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(files["certificate"], files["key"])
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=assets.model_dir())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        model = replace(DETECTOR, urls=(f"https://127.0.0.1:{server.server_port}/{DETECTOR.name}",))
        try:
            with pytest.raises(ModelError, match=r"not trusted.*REQUESTS_CA_BUNDLE"):
                ensure_model(model, tmp_path / "models")
            monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(files["certificate"]))
            assert ensure_model(model, tmp_path / "models").is_file()
        finally:
            server.shutdown()


def test_a_failed_download_leaves_nothing_and_names_the_file_and_the_fix(publisher, tmp_path):
    with pytest.raises(
        ModelError, match=rf"{DETECTOR.name}.*answered 404.*wrong SHA-256.*models pull"
    ):
        ensure_model(publisher("gone", "wrong"), tmp_path / "models")
    assert not list((tmp_path / "models").iterdir())


def test_being_offline_is_a_clear_error(tmp_path):
    with http.server.HTTPServer(("127.0.0.1", 0), None) as closed:
        url = f"http://127.0.0.1:{closed.server_port}/model"
    with pytest.raises(ModelError, match="cannot be reached"):
        ensure_model(replace(DETECTOR, urls=(url,)), tmp_path)


def test_a_damaged_model_is_refused_even_with_a_cached_graph(runtime, tmp_path):
    open_embedder(runtime)
    (tmp_path / EMBEDDER.name).write_bytes(b"half a download")
    with pytest.raises(ModelError, match="is damaged"):
        open_embedder(replace(runtime, model_dir=tmp_path))


def test_a_damaged_cache_is_rebuilt_and_an_unwritable_one_is_survived(runtime, tmp_path):
    pixels = np.zeros((1, 32, 32, 3), np.uint8)
    expected = open_detector(replace(runtime, cache_dir=tmp_path)).run(pixels)[0]
    (cached,) = tmp_path.glob("yunet*")
    whole = cached.read_bytes()
    cached.write_bytes(whole[:5000] + bytes(5000) + whole[10000:])
    assert np.array_equal(
        open_detector(replace(runtime, cache_dir=tmp_path)).run(pixels)[0], expected
    )
    assert cached.read_bytes() == whole
    assert np.array_equal(
        open_detector(replace(runtime, cache_dir=cached / "x")).run(pixels)[0], expected
    )


def test_the_rewritten_detector_agrees_with_opencv(runtime):
    image = cv2.resize(cv2.imread(str(assets.portrait())), (160, 160))
    reference = cv2.FaceDetectorYN.create(str(runtime.model_dir / DETECTOR.name), "", (160, 160))
    (row,) = reference.detect(image)[1]
    (face,), *_ = Detector(open_detector(runtime)).find(decode(image))
    assert np.abs(np.array(face.points) - row[4:14].view(np.complex64)).max() < 1.5
    assert face.confidence == pytest.approx(row[14], abs=0.01)


def test_the_float_graph_agrees_with_opencv_on_the_published_layers(runtime, tmp_path):
    from support.peers import plain_sface

    crop = cv2.resize(cv2.imread(str(assets.portrait()))[50:190, 155:295], (112, 112))
    reference = cv2.FaceRecognizerSF.create(
        str(plain_sface(runtime.model_dir, tmp_path)), ""
    ).feature(crop)
    ours = open_embedder(runtime, "float")[0].run(cv2.cvtColor(crop, cv2.COLOR_BGR2BGRA)[None])[0]
    np.testing.assert_allclose(ours, reference, atol=1e-3)


@pytest.mark.parametrize("variant", [None, "paired", "uint8", "half"])
def test_templates_carry_over_between_variants(runtime, variant):
    exact, quick = Engine(runtime), Engine(runtime)
    exact.matcher, quick.matcher = DeepMatcher(runtime, "float"), DeepMatcher(runtime, variant)
    assert quick.matcher.variant != "float"
    for photo in (assets.portrait(), *map(probe, ORL)):
        assert exact.describe(photo) @ quick.describe(photo) > 0.99


def test_a_runtime_without_an_integer_max_gets_the_same_embeddings(runtime, monkeypatch):
    usual = Engine(runtime).describe(assets.portrait())
    monkeypatch.setattr(embedder, "_has_integer_max", lambda _: False)
    older = Engine(runtime)
    assert older.matcher.variant != "float"
    assert older.describe(assets.portrait()) @ usual > 0.997


def test_a_batch_gives_what_each_image_gives_alone(runtime):
    engine = Engine(replace(runtime, threads=2))
    images = [assets.portrait(), *map(probe, ORL)]
    for image, together in zip(images, engine.describe_many(images), strict=True):
        assert np.array_equal(engine.describe(image), together)


def test_paired_weights_are_exact_on_any_cpu(runtime):
    network = sface_weights.read_network(runtime.model_dir / EMBEDDER.name)
    for node, values in constants_of_convolutions(sface.integer_graph(network, "paired")):
        if values.shape[1] > 1:
            assert np.abs(values[:, 0::2].astype(int) + values[:, 1::2]).max() <= 128, node.output
    session = Session(sface.saturation_graph("paired"), 1)
    assert (session.run(np.full((1, 8, 8, 64), 255, np.uint8))[0] == 1).all()


def constants_of_convolutions(content):
    graph = onnx.load_from_string(content).graph
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    return [
        (node, constants[node.input[3]]) for node in graph.node if node.op_type == "QLinearConv"
    ]


def test_integer_graphs_that_disagree_give_way_to_float(runtime, monkeypatch):
    monkeypatch.setattr(embedder, "MIN_AGREEMENT", 0.99999)
    assert open_embedder(runtime)[1] == "float"


@pytest.mark.skipif(
    not shutil.which("valgrind"), reason="needs valgrind to emulate a CPU without VNNI"
)
def test_a_cpu_without_vnni_gets_a_correct_variant(runtime, tmp_path):
    crop = np.random.default_rng(0).integers(0, 256, (1, 112, 112, 4), np.uint8)
    np.save(tmp_path / "crop.npy", crop)
    embedder._saturates(runtime, "paired")
    open_embedder(runtime)
    expected = open_embedder(runtime, "paired")[0].run(crop)[0]
    code = f"""
import numpy as np
from pathlib import PosixPath
from faceauth.inference.embedder import open_embedder
from faceauth.inference.networks import Runtime
session, variant = open_embedder({replace(runtime, threads=1)!r})
np.save("answer.npy", session.run(np.load("crop.npy"))[0])
"""
    subprocess.run(
        ["valgrind", "-q", "--tool=none", sys.executable, "-c", code], cwd=tmp_path, check=True
    )
    answer = np.load(tmp_path / "answer.npy")[0]
    assert hazmat.similarity(answer, expected[0] / np.linalg.norm(expected)) > 0.998


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "400000 100000"}, 4),
        ("0::/", {"cpu.max": "max 100000"}, 128),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/pod/app", {"pod/cpu.max": "300000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        (
            "3:cpu,cpuacct:/docker/1",
            {"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"},
            2,
        ),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 128),
    ],
)
def test_a_containers_quota_limits_the_threads(tmp_path, monkeypatch, groups, files, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(128), raising=False)
    for name, text in {"../../../proc/self/cgroup": groups, **files}.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert usable_cpus(tmp_path) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("call", ["hazmat.embed(photo)", "verify('alice', photo)"])
def test_a_quota_of_one_core_starts_no_pool(auth, monkeypatch, call):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    code = f"""
import os, sys
import faceauth.inference.cpus
faceauth.inference.cpus._quotas = lambda root: [1]
photo = sys.argv[1]
faceauth.{call}
print(len(os.listdir("/proc/self/task")))
"""
    assert python(code, assets.portrait()) == "1"


def test_no_socket_is_opened_and_no_telemetry_id_is_written(auth, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    (tmp_path / "user").mkdir()
    code = """
import sys
events = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and events.append(event))
import faceauth
print(faceauth.verify("alice", sys.argv[1]).accepted, events)
"""
    assert python(code, probe("alice")) == "True []"
    assert not list((tmp_path / "user").iterdir())


def test_importing_and_admin_work_load_no_heavy_library(auth):
    code = """
import sys, faceauth
print([name for name in ("numpy", "sqlalchemy", "pydantic", "cryptography") if name in sys.modules])
from faceauth.cli.commands import whole_app
app = whole_app()
app(["list"], standalone_mode=False), app(["erase", "alice"], standalone_mode=False)
print([name for name in ("numpy", "cv2", "onnxruntime", "PIL", "sqlalchemy") if name in sys.modules])
"""
    first, *_, erased, last = python(code).splitlines()
    assert (first, erased, last) == ("[]", "Erased alice.", "[]")
