"""`faceauth eval`: its metrics against scikit-learn's, its intervals, and calibration."""

import base64
import re

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import confusion_matrix, det_curve, roc_curve, top_k_accuracy_score

from faceauth import InputError, RefusedError
from faceauth.evaluation import protocols, stress
from faceauth.evaluation.dataset import Groups, read_dataset, read_groups
from faceauth.evaluation.proposals import Proposal, propose
from faceauth.evaluation.trials import Trials
from faceauth.matching.margins import COSINE_RULE
from faceauth.matching.metrics import Cosine
from faceauth.matching.templates import to_bytes
from faceauth.vault import people
from support.helpers import ORL, others, photos, probe


def population(people, photos, seed, likeness=0.0, noise=1.0):
    """Unit vectors. `likeness` is what everyone shares; each person has their own amount of noise."""
    generator = np.random.default_rng(seed)
    centres = generator.standard_normal((people, 1, 32)) + likeness
    vectors = (
        centres
        + noise
        * generator.uniform(0.4, 1.2, (people, 1, 1))
        * generator.standard_normal((people, photos, 32))
    ).reshape(-1, 32)
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), np.arange(
        people
    ).repeat(photos)


def tried(vectors, owners, threshold, groups=None):
    trials = Trials(groups or Groups([], np.full(owners.max() + 1, -1)), threshold)
    protocols.all_pairs(trials, vectors, owners, Cosine())
    return trials


@pytest.mark.parametrize("threshold", [0.3, 0.4123])
def test_verification_agrees_with_scikit_learn(threshold, monkeypatch):
    monkeypatch.setattr(protocols, "SCORES_AT_ONCE", 5000)
    vectors, owners = population(80, 6, 0)
    found, upper = (
        tried(vectors, owners, threshold).curve().summary(),
        np.triu_indices(len(owners), 1),
    )
    same, scores = (owners[:, None] == owners)[upper], (vectors @ vectors.T)[upper]
    (true_rejects, false_accepts), (false_rejects, true_accepts) = confusion_matrix(
        same, scores >= threshold
    )
    assert (found.fmr.count, found.fmr.trials) == (false_accepts, false_accepts + true_rejects)
    assert (found.fnmr.count, found.fnmr.trials) == (false_rejects, false_rejects + true_accepts)
    assert found.eer.value == pytest.approx(
        np.maximum(*det_curve(same, scores)[:2]).min(), abs=0.002
    )
    fmr, tar, _ = roc_curve(same, scores)
    assert list(found.tar) == ["0.1", "0.01", "0.001", "0.0001", "1e-05"]
    for target, rate in found.tar.items():
        assert rate.value == pytest.approx(tar[fmr <= float(target)].max(), abs=0.006)


def test_identification_agrees_with_scikit_learn():
    vectors, owners = population(50, 6, 1, noise=1.6)
    searches, enrolling = protocols.Searches(50, 0.35, COSINE_RULE), protocols.split(owners, 2, 0)
    searches.add(vectors, owners, enrolling, Cosine(), None)
    gallery = vectors[enrolling].reshape(50, 2, -1).sum(axis=1)
    scores, truth = (
        vectors[~enrolling] @ (gallery / np.linalg.norm(gallery, axis=1, keepdims=True)).T,
        owners[~enrolling],
    )
    found, limit = searches.summary(slice(None)), 0.35 + 0.03 * np.log10(50)
    assert 0.5 < found.rank1.value == pytest.approx(top_k_accuracy_score(truth, scores, k=1))

    def named(row):
        second, best = np.sort(row)[-2:]
        return row.argmax() if best >= limit and best - second >= 0.05 else -1

    assert found.fnir.count == sum(
        named(row) != own for row, own in zip(scores, truth, strict=True)
    )
    assert found.fpir.count == sum(
        named(np.delete(row, own)) >= 0 for row, own in zip(scores, truth, strict=True)
    )


@given(
    st.lists(st.integers(0, 8), min_size=1, max_size=60),
    st.none() | st.integers(1, 4),
    st.integers(0, 9),
)
def test_a_split_leaves_everyone_a_probe(owners, photos, seed):
    owners = np.array(sorted(owners))
    enrolling = protocols.split(owners, photos, seed)
    for person in set(owners):
        own = enrolling[owners == person]
        assert own.sum() == (
            min(len(own) // 2, 5) if photos is None else photos * (len(own) > photos)
        )


def test_intervals_cover_the_truth_though_people_repeat():
    truth = tried(*population(1500, 2, 99), 0.35).curve().summary()
    samples = [tried(*population(30, 12, seed), 0.35).curve().summary() for seed in range(100)]
    for name in ("fmr", "fnmr"):
        rates, value = [getattr(each, name) for each in samples], getattr(truth, name).value
        naive = [
            abs(each.value - value) <= 2 * np.sqrt(value * (1 - value) / each.trials)
            for each in rates
        ]
        assert np.mean([each.low <= value <= each.high for each in rates]) >= 0.88
        assert np.mean(naive) < 0.7


def test_calibration_serves_the_worst_group_and_holds_on_new_people():
    def mixed(seed):
        (easy, owners), (hard, _) = (
            population(150, 2, seed, noise=0.5),
            population(150, 2, seed + 1, likeness=0.6, noise=0.5),
        )
        groups = Groups(["easy", "hard"], np.arange(300) // 150)
        return tried(
            np.concatenate([easy, hard]), np.concatenate([owners, owners + 150]), None, groups
        ), groups

    trials, groups = mixed(0)
    proposal, fresh = (
        propose([trials], groups, 1e-3, 0.2, "m", 300, COSINE_RULE),
        mixed(5)[0].curve(1),
    )
    assert proposal.worst_group == "hard"
    assert 1e-4 < fresh.fmr(fresh.edge_at(proposal.threshold)).value <= 1e-3
    assert proposal.false_identifications.high > proposal.false_identifications.value >= 0
    small = propose([trials], groups, 1e-4, 0.2, "m", 300, COSINE_RULE)
    assert (small.threshold, "at least 273 people" in small.explanation) == (None, True)


def test_one_photo_filed_twice_does_not_stop_a_calibration():
    vectors, owners = population(300, 1, 0)
    vectors[1], groups = vectors[0], Groups([], np.full(300, -1))
    assert (
        0.4
        < propose(
            [tried(vectors, owners, None)], groups, 1e-3, 0.2, "m", 300, COSINE_RULE
        ).threshold
        < 0.7
    )
    assert (
        "duplicates"
        in propose(
            [tried(vectors, owners, None)], groups, 1e-4, 0.2, "m", 300, COSINE_RULE
        ).explanation
    )


def test_the_command_measures_matchers_and_writes_one_page(run, orl, tmp_path, monkeypatch):
    monkeypatch.setattr(stress, "PEOPLE", 4)
    people = others()[:10]
    (orl("set", people) / people[0] / "broken.jpg").write_text("text")
    (tmp_path / "groups.csv").write_text(
        "id,group\n"
        + "".join(f"{name},{'<b>$x^$' if at % 2 else 'B'}\n" for at, name in enumerate(people))
    )
    found = run(
        "eval set --matcher deep gabor-lbp --matcher pca-lda --groups groups.csv --stress --report r.html --json"
    ).json["matchers"]
    assert {name: each["rank1"] > 0.95 for name, each in found.items()} == {
        "deep": True,
        "gabor-lbp": True,
        "pca-lda": True,
    }
    deep = found["deep"]
    assert (deep["refusals"], deep["fmr"], deep["groups"]["B"]["people"]) == (
        {"unreadable": 1},
        0,
        5,
    )
    medians = {
        name: [point["scores"][1] for point in points if point["scores"]]
        for name, points in deep["stress"].items()
    }
    assert medians["texture"][-1] < medians["shape"][-1] < medians["shape"][0]
    assert all(medians[name][-1] < medians[name][0] for name in ("blur", "mask"))
    page = (tmp_path / "r.html").read_text()
    plots = [base64.b64decode(each) for each in re.findall(r"base64,([^\"]+)", page)]
    assert (len(plots), any(b"<image" in each for each in plots)) == (7, False)
    assert not re.search(r"<b>|\bs\d+\b", re.sub(r"base64,[^\"]+", "", page))
    assert not (tmp_path / "home").exists()


def test_pairs_and_groups_as_people_save_them(orl, tmp_path):
    folder, path = orl("set", ["s10", "s11", "s12"]), tmp_path / "list"
    path.write_bytes(b"\xef\xbb\xbf10\t300\r\ns10\t1\t2\r\n\r\nS10, 01, s11, 3\r\n")
    data = read_dataset(folder, path)
    assert [[data.photos[place].stem for place in pair] for pair in data.pairs] == [
        ["1", "2"],
        ["1", "3"],
    ]
    path.write_text("Staff, by group\nID;Group\n\nS10 ; East Asian\ns11;east asian\n")
    assert read_groups(path, data.names).of.tolist() == [0, 0]
    path.write_text("Group,Name,Staff ID\nb,x,s11\na,y,s10\n")
    assert read_groups(path, data.names).of.tolist() == [1, 0]
    for text, cause in (
        ("s10,a\n", "no group for 1"),
        ("s10,a\ns10,b", "two groups"),
        ("s10,a,b", "more than an ID"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            read_groups(path, data.names)
    path.write_text("s10 1 2\ns10 1 99\n")
    with pytest.raises(InputError, match="line 2: the folder has no such photo"):
        read_dataset(folder, path)


def test_only_a_supported_threshold_is_applied_and_it_is_audited(auth, reopen, run, orl):
    orl("set", others()[:16])
    assert "too small" in run("eval set --calibrate", 1).out
    assert "too small" in run("eval set --calibrate --apply", 2).err
    assert (
        "another matcher"
        in run("eval set --matcher lbp --calibrate --target-fmr 0.05 --apply", 2).err
    )
    assert auth.threshold == 0.57
    chosen = run("eval set --calibrate --target-fmr 0.05 --apply --json").json["matchers"][
        "default"
    ]["proposal"]["threshold"]
    assert auth.verify("alice", probe("alice")).threshold == chosen != 0.57
    assert [
        each.details.get("threshold") for each in auth.audit.entries(action="set_threshold")
    ] == [None, None, chosen]
    assert (reopen(level="high").threshold, reopen(threshold=0.6).threshold) == (0.62, 0.6)
    assert run("threshold --reset").out == "0.57\n"


def test_a_subspace_is_calibrated_on_people_outside_its_set(run, orl):
    orl("set", others()[:8])
    orl("all", [*others(), *ORL.values()])
    run("init --controller A --contact b --matcher pca-lda")
    assert "faceauth fit" in run("eval all --calibrate --target-fmr 0.05", 1).out
    run("fit set --consent signed")
    assert "no calibrated threshold" in run("enroll alice people/alice --consent signed", 2).err
    report = run("eval all --calibrate --target-fmr 0.05 --apply --json").json
    assert report["matchers"]["pca-lda"]["overall"]["people"] == len(others()) - 8 + len(ORL)
    run(f"enroll alice {photos('alice')[0]}")
    run(f"verify alice {photos('alice')[0]}")
    run("verify alice bob.pgm", 1)


def test_calibration_from_the_enrolled_templates(make, reopen):
    auth = make()
    for number, vector in enumerate(population(100, 1, 0, likeness=0.5)[0]):
        auth.grant_consent(str(number), "signed")
        with auth._deployment.transaction() as txn:
            entry = people.load(txn, txn.keys.lookup(str(number)))
            template = to_bytes(np.tile(vector, 4) / 2)
            auth._services.faces.enroller._put(txn, entry, template, 1)
    auth.suspend("0")
    with pytest.raises(RefusedError, match="too small"):
        auth.apply_threshold(auth.calibrate())
    proposal = auth.calibrate(1e-2)
    assert (
        proposal.gallery,
        proposal.fmr.high <= 1e-2,
        proposal.false_identifications.value > 0,
    ) == (99, True, True)
    assert auth.apply_threshold(proposal) == reopen().threshold == proposal.threshold


def test_a_running_process_holds_clips_to_the_threshold_in_force(auth, reopen):
    def limit():
        auth.verify("alice", probe("alice"))
        return auth._services.faces.loader.current().examiner.same_person

    admin = reopen()
    admin.apply_threshold(Proposal(admin._services.faces.loader.current().name, 0.05, "", 0.4))
    assert limit() == pytest.approx(0.26)
    admin.apply_threshold(None)
    assert limit() == pytest.approx(0.43)
