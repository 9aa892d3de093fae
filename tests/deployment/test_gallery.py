"""The gallery reads few records, and still holds exactly those whom the rule allows."""

import random
from datetime import timedelta

import pytest

from faceauth import Scope
from faceauth.matching.index import TemplateIndex
from faceauth.privacy import eligibility
from faceauth.vault import people
from faceauth.vault.database import Query
from support.population import add_enrolled

NAMES = [f"person {number}" for number in range(120)]


def populate(auth):
    with auth._deployment.transaction() as txn:
        for name in NAMES:
            add_enrolled(auth, txn, name)


def held_by(auth, gallery):
    model = auth._services.faces.loader.current()
    with auth._deployment.transaction(durable=False) as txn:
        keys = {name: people.load(txn, txn.keys.lookup(name)).id for name in NAMES}
    with gallery.filled(
        model.name, txn.time, lambda: TemplateIndex(model.name, model.examiner.engine)
    ) as index:
        return {name for name, key in keys.items() if key in index}


def allowed_by(auth, rule):
    with auth._deployment.transaction(durable=False) as txn:
        records = {name: people.load(txn, txn.keys.lookup(name)).person for name in NAMES}
    return {name for name, each in records.items() if each.template and not rule(each, txn.time)}


@pytest.mark.parametrize("seed", range(3))
def test_it_holds_those_whom_the_rule_allows(make, reopen, clock, seed):
    chance = random.Random(seed)
    auth = make(retention="30 days")
    populate(auth)
    clock.advance(days=20)
    moved = reopen(purpose="time keeping")
    changes = [
        lambda name: auth.grant_consent(name, "signed", ["verify", "identify"]),
        lambda name: moved.grant_consent(name, "signed", ["verify", "identify"]),
        lambda name: moved.grant_consent(name, "signed", ["verify"]),
        lambda name: auth.withdraw(name, "identify"),
        lambda name: auth.set_end(name, clock() + timedelta(days=chance.choice([2, 90]))),
        auth.suspend,
    ]
    for name in NAMES:
        for change in sorted(chance.sample(changes, 2), key=changes.index):
            change(name)
    with auth._deployment.transaction() as txn:
        for name in chance.sample(NAMES, 60):
            entry = people.load(txn, txn.keys.lookup(name))
            entry.person.last_use = txn.now
            people.save(txn, entry)
    clock.advance(days=15)
    for purpose in ("access control", "time keeping"):
        fresh = reopen(purpose=purpose)
        rules = fresh._deployment.rules
        searchable = allowed_by(
            fresh,
            lambda each, time, rules=rules: eligibility.refusal(each, Scope.IDENTIFY, rules, time),
        )
        comparable = allowed_by(
            fresh,
            lambda each, time, rules=rules: eligibility.duplicate_check_refusal(each, rules, time),
        )
        assert 0 < len(searchable) < len(NAMES)
        assert held_by(fresh, fresh._deployment.gallery) == searchable
        assert held_by(fresh, fresh._deployment.duplicates_gallery) == comparable


def test_one_record_speaks_for_all_of_its_standing(make, monkeypatch):
    auth = make()
    populate(auth)
    model = auth._services.faces.loader.current()
    with auth._deployment.transaction(durable=False) as txn:
        pass
    read = []
    unseal = people.unseal
    monkeypatch.setattr(people, "unseal", lambda *row: read.append(row) or unseal(*row))
    with auth._deployment.gallery.filled(
        model.name, txn.time, lambda: TemplateIndex(model.name, model.examiner.engine)
    ) as index:
        assert (len(index), len(read)) == (len(NAMES), 1)


@pytest.mark.parametrize("standing", ["NULL", "(SELECT standing FROM people WHERE id = 1)"])
def test_a_missing_or_borrowed_standing_changes_nothing(make, standing):
    auth = make()
    populate(auth)
    auth.withdraw(NAMES[5], "identify")
    with auth._deployment.transaction() as txn:
        txn.database.all(Query(f"UPDATE people SET searchable = 1, standing = {standing}"))
    assert held_by(auth, auth._deployment.gallery) == set(NAMES) - {NAMES[5]}
