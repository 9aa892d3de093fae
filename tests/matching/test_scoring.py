"""The normalised score, and the bound on what may refine a template."""

import numpy as np
import pytest

from faceauth import InputError, hazmat
from faceauth.inference.networks import open_scanner
from faceauth.matching import packs
from faceauth.matching.gallery import Gallery
from faceauth.matching.index import TemplateIndex
from faceauth.matching.margins import MAX_ADDED_GAIN, MAX_LEARNED_GAIN
from faceauth.matching.metrics import Cosine, unit_rows
from faceauth.matching.scoring import Scorer, scorer_for
from faceauth.matching.templates import Reference, from_compact, length, to_bytes, to_compact
from faceauth.matching.weakness import SOUND_LENGTH, marked, weakness_of
from faceauth.vault import template_parts
from faceauth.vision.capture import capture
from faceauth.vision.damage.kinds import DAMAGES
from faceauth.vision.damage.photo import Photo
from support import assets
from support.datasets import default_engine
from support.helpers import photos, probe

SCORER = scorer_for(packs.DEFAULT)
THRESHOLD = packs.DEFAULT_THRESHOLD


def faces(count, seed, likeness=0.5):
    generator = np.random.default_rng(seed)
    shared = likeness * generator.normal(size=128)
    return unit_rows((shared + generator.normal(size=(count, 128))).astype(np.float32))


def test_every_way_in_gives_the_one_score(make, run):
    auth = make()
    photo = photos("alice")[0]
    auth.grant_consent("alice", "signed", ["verify", "identify"])
    auth.enroll("alice", photo)
    verified = auth.verify("alice", probe("alice")).score
    assert auth.identify(probe("alice")).score == verified
    badge = auth.issue_badge("alice", photo, replace=True)
    assert auth.verify_badge(badge.text, probe("alice")).score == pytest.approx(verified, abs=0.005)
    first = hazmat.embed(photo)
    second = hazmat.embed(probe("alice"))
    compared = hazmat.compare(photo, probe("alice")).score
    assert hazmat.similarity(first, second) == pytest.approx(compared, abs=1e-6)
    assert hazmat.similarity(second, first) == pytest.approx(compared, abs=1e-6)
    assert run(f"compare {photo} alice.pgm --json").json["score"] == pytest.approx(compared)
    assert compared == pytest.approx(verified, abs=0.03)  # Enrolment adds the mirror image.
    assert hazmat.similarity(first, first) == pytest.approx(1, abs=1e-5)
    assert compared != pytest.approx(first @ second, abs=0.005)


@pytest.mark.parametrize("shape", [(1, 1), (3, 40)])
def test_both_sides_prepared_together_score_as_they_do_apart(shape):
    templates = 2 * faces(shape[0], 0)
    probes = faces(shape[1], 1)
    apart = SCORER.metric.scores(SCORER.metric.stored(templates), SCORER.metric.asked(probes))
    together = SCORER.score_all(list(map(Reference, templates)), probes)
    assert together == pytest.approx(apart.clip(-1, 1), abs=1e-5)


@pytest.mark.parametrize("other", [np.ones(5), None, "text"], ids=range(3))
def test_similarity_takes_only_embeddings(other):
    with pytest.raises(InputError, match="two embeddings"):
        hazmat.similarity(faces(1, 0)[0], other)


def test_compare_uses_the_homes_threshold(make, run, tmp_path):
    make(home=tmp_path / "strict", threshold=0.99)
    line = f"compare {photos('alice')[0]} alice.pgm --json"
    assert run(line).json["threshold"] == THRESHOLD
    assert run(f"{line} --home {tmp_path / 'strict'}", expect=1).json["threshold"] == 0.99


def test_a_threshold_chosen_for_cosines_holds_the_cosine_too_until_it_is_set_anew(make, reopen):
    auth = make()
    auth.grant_consent("bob", "signed", ["verify", "identify"])
    auth.enroll("bob", photos("bob")[0])
    enrolled = default_engine().enrolling().describe(photos("bob")[0])
    cosine = float(enrolled @ hazmat.embed(probe("bob")))
    score = auth.verify("bob", probe("bob")).score
    assert score > cosine + 0.002
    with auth._deployment.transaction() as txn:
        txn.state.thresholds_are_normalised = False
    assert auth.verify("bob", probe("bob")).score == score
    strict = reopen(threshold=(score + cosine) / 2)
    assert strict.verify("bob", probe("bob")).score == pytest.approx(cosine, abs=1e-4)
    assert not strict.identify(probe("bob"))
    strict.apply_threshold(None)
    assert strict.verify("bob", probe("bob"))


@pytest.mark.parametrize(
    ("kind", "level"),
    [
        ("glasses", 4),
        ("noise", 25),
        ("double image", 9),
        ("sunglasses", 3),
        ("wide lens", 0.5),
        ("face paint", 0.5),
        ("sketch", 3),
        ("infrared", 1),
    ],
)
def test_strangers_spoilt_alike_do_not_match(kind, level):
    assert highest_score_spoilt_alike(kind, level, people=20) < THRESHOLD


@pytest.mark.parametrize(
    ("kind", "level"),
    [
        ("hood", 80),
        ("perspective", -0.45),
        ("perspective", 0.45),
        ("zoom smear", 0.3),
        ("spin smear", 0.3),
        ("ink spread", -4),
    ],
)
def test_strangers_with_the_same_outline_do_not_match(kind, level):
    assert highest_score_spoilt_alike(kind, level, people=40) < THRESHOLD


def highest_score_spoilt_alike(kind, level, people):
    engine = default_engine()
    photos = [own[0] for own in assets.orl_people().values()][:people]
    spoil = DAMAGES[kind].photographed
    spoilt = [spoil(Photo.of(capture(engine.detector, each)), level) for each in photos]
    vectors = np.array([each for each in engine.describe_many(spoilt) if hasattr(each, "shape")])
    assert len(vectors) >= 8
    pairs = np.triu_indices(len(vectors), 1)
    return SCORER.score_all([Reference(each) for each in vectors], vectors)[pairs].max()


@pytest.mark.parametrize("seed", range(5))
def test_nothing_added_lowers_a_score_or_raises_it_far(seed):
    original, *later = faces(30, seed, likeness=1.2)
    reference = Reference(original).adding(later[:10])
    for vector in later[10:20]:
        reference = reference.learning(vector)
    assert length(reference.refined() - original) <= 1 + 1e-5
    for vector in later:
        before = SCORER.compare(original, vector)
        assert 0 <= SCORER.score(reference, vector) - before <= MAX_LEARNED_GAIN + 1e-6


def test_photos_that_passed_no_liveness_check_raise_a_score_less():
    original, other = faces(2, 0, likeness=1)
    before = SCORER.compare(original, other)
    added = Reference(original).adding([other] * 20)
    learned = Reference(original).learning(other)
    assert SCORER.score(added, other) == pytest.approx(before + MAX_ADDED_GAIN)
    assert SCORER.score(learned, other) == pytest.approx(before + MAX_LEARNED_GAIN)
    assert SCORER.score(added.learning(original), other) < before + MAX_ADDED_GAIN + 0.002


@pytest.mark.parametrize(
    ("people", "normalised", "cosine"), [(1, 0, 0), (100, 0.04, 0.06), (4000, 0.092, 0.108)]
)
def test_a_gallery_raises_a_cosines_threshold_as_it_always_did(people, normalised, cosine):
    assert SCORER.gallery_rule.threshold(0, people) == pytest.approx(normalised, abs=1e-3)
    for scorer in (SCORER.under_cosine(), Scorer(Cosine())):
        assert scorer.gallery_rule.threshold(0, people) == pytest.approx(cosine, abs=1e-3)


def test_an_embedding_keeps_its_direction_and_tells_how_short_it_was():
    engine = default_engine()
    found = capture(engine.detector, probe("alice"))
    (output,) = engine.matcher.outputs([found.aligned])
    outputs = unit_rows(output[None]) * np.array([[14], [SOUND_LENGTH], [SOUND_LENGTH - 3]], "f")
    assert weakness_of(marked(outputs))[:, 0] == pytest.approx([0, 0, 3], abs=0.02)
    assert min(marked(outputs) @ output) > 0.99 * length(output)


def test_a_spoilt_photos_weakness_survives_a_sum_and_a_badge():
    engine = default_engine()
    photo = Photo.of(capture(engine.detector, probe("alice")))
    clean = engine.describe(photo.pixels)
    noisy = engine.describe(DAMAGES["noise"].photographed(photo, 25))
    carried = [clean, noisy, 3 * noisy, from_compact(to_compact(noisy))]
    sound, weak, *kept = weakness_of(unit_rows(np.array(carried)))[:, 0]
    assert weak > sound + 1
    assert kept == pytest.approx([weak, weak], abs=0.1)


@pytest.mark.parametrize("added", [b"", b"2222" * 3])
@pytest.mark.parametrize("learned", [b"", b"3333" * 3])
def test_a_templates_parts_come_back_as_they_were(added, learned):
    parts = template_parts.Parts(b"1111" * 3, added, learned)
    assert template_parts.split(template_parts.join(parts)) == parts


def test_the_index_never_scores_under_the_scorer_and_misses_nobody():
    templates = faces(3000, 0) * np.random.default_rng(0).uniform(1, 4, (3000, 1)).astype("f")
    index = TemplateIndex("model", default_engine())
    index.put({key: to_bytes(each) for key, each in enumerate(templates, 1)})
    stored = SCORER.metric.stored(templates)
    for key, vector in enumerate(unit_rows(unit_rows(templates[:10]) + faces(10, 1)), 1):
        scores = SCORER.metric.scores(stored, SCORER.metric.asked(vector[None]))[:, 0]
        hit = index.search(vector)
        assert hit.key == key
        assert hit.score >= scores.max() - 1e-4
        assert set(index.at_least(vector, 0.3)) >= {*(np.flatnonzero(scores > 0.3001) + 1)}


def test_biases_are_exact_even_for_a_probe_beyond_its_reach():
    rows = faces(3000, 0) * np.random.default_rng(0).uniform(0.7, 2, (3000, 1)).astype("f")
    biases = -np.linalg.norm(rows, axis=1)
    gallery = Gallery(open_scanner(default_engine().runtime), reach=0.15)
    gallery.put(range(1, 3001), rows, biases)
    for vector in faces(20, 1):
        scores = rows @ vector + biases
        hit = gallery.search(vector)
        assert (hit.score, hit.runner_up) == pytest.approx(np.sort(scores)[:-3:-1], abs=1e-4)


def test_every_face_in_a_picture_comes_with_its_box():
    found = hazmat.faces(assets.group_photo())
    assert len(found) == 6
    for face in found:
        left, top, right, bottom = face.box
        assert all(left <= x <= right and top <= y <= bottom for x, y in face.points[:2])
        assert (face.embedding is None) == (face.flaw is not None)
    (only,) = hazmat.faces(assets.portrait())
    assert hazmat.similarity(only.embedding, hazmat.embed(assets.portrait())) > 0.85
    assert hazmat.faces(np.zeros((99, 99, 3), np.uint8)) == []
