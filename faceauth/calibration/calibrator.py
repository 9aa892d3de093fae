"""Sets the threshold from measurements."""

import random
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from faceauth.deployment import registry
from faceauth.deployment.active_model import ModelLoader
from faceauth.deployment.deployment import Deployment
from faceauth.errors import InputError, RefusedError
from faceauth.evaluation import dataset, proposals, protocols
from faceauth.evaluation.proposals import Proposal
from faceauth.evaluation.study import Contender
from faceauth.evaluation.trials import Trials
from faceauth.matching.metrics import unit_rows
from faceauth.matching.scoring import scorer_for
from faceauth.matching.templates import from_bytes
from faceauth.privacy import eligibility
from faceauth.vault import calibrations, template_rows
from faceauth.vault.people import Entry
from faceauth.vault.transaction import Transaction

_Enrolled = tuple[str, bytes]


class Calibrator:
    def __init__(self, deployment: Deployment, loader: ModelLoader) -> None:
        self._deployment = deployment
        self._models = deployment.models
        self._loader = loader

    def contender(self) -> Contender:
        """This home's own matcher and threshold, to be measured."""
        self._loader.engine()
        with self._deployment.transaction(durable=False) as txn:
            engine = self._loader.fitted_engine(txn)
        subspace = self._models.subspace(txn.state)
        return Contender(
            self._models.pack,
            engine,
            self._models.threshold_if_any(txn.state),
            self._models.name(txn.state),
            self._fitted_on(subspace.slot) if subspace else frozenset(),
        )

    def calibrate(self, target_fmr: float, groups: str | Path | None, encoding: str) -> Proposal:
        proposals.require_target(target_fmr)
        with self._deployment.transaction(durable=False) as txn:
            model = self._models.name(txn.state)
        templates = registry.visit_everyone(
            self._deployment, lambda txn, entry: self._stored_template(txn, entry, model)
        )
        sample, enrolled = _reservoir_sample(templates, dataset.MAX_PEOPLE)
        if len(sample) < 2:
            raise InputError("fewer than two people are enrolled; give a folder of photos instead")
        names = [name for name, _ in sample]
        labelled = dataset.read_groups(Path(groups) if groups else None, names, encoding)
        trials = Trials(labelled, None)
        vectors = np.stack([from_bytes(content) for _, content in sample])
        pack = self._models.pack
        scorer = scorer_for(pack)
        metric = scorer.metric
        protocols.all_pairs(trials, vectors, np.arange(len(sample)), metric, unit_rows(vectors))
        with self._deployment.transaction() as txn:
            txn.log("calibrate", people=len(sample))
        return proposals.propose(
            [trials],
            labelled,
            target_fmr,
            pack.thresholds.least,
            model,
            enrolled,
            scorer.gallery_rule,
        )

    def apply(self, proposal: Proposal | None) -> float | None:
        deployment = self._deployment
        with deployment.auditing_refusal("set_threshold", None), deployment.transaction() as txn:
            model = self._models.name(txn.state)
            default = self._models.pack.thresholds.standard
            txn.state.thresholds_are_normalised |= self._models.pack.is_normalised
            if proposal is None:
                calibrations.put(txn, model, None, default)
                txn.log("set_threshold", model=model)
            elif proposal.threshold is None:
                raise RefusedError(f"nothing was changed: {proposal.explanation}")
            elif proposal.model != model:
                raise RefusedError(
                    "nothing was changed: it was measured on another matcher than this home's"
                )
            else:
                calibrations.put(txn, model, proposal.threshold, default)
                txn.log(
                    "set_threshold",
                    model=model,
                    threshold=proposal.threshold,
                    target_fmr=proposal.target_fmr,
                    trials=proposal.fmr and proposal.fmr.trials,
                )
        return self._models.threshold_if_any(txn.state)

    def _fitted_on(self, slot: int) -> frozenset[str]:
        def name_if_fitted(_: Transaction, entry: Entry) -> str | None:
            return entry.person.subject_id.casefold() if entry.person.subspace == slot else None

        return frozenset(registry.visit_everyone(self._deployment, name_if_fitted))

    def _stored_template(self, txn: Transaction, entry: Entry, model: str) -> _Enrolled | None:
        person = entry.person
        template = person.template
        rules = self._deployment.rules
        scope = eligibility.matching_scope(person, rules)
        if template is None or template.badge_expires_at:
            return None
        if eligibility.match_refusal(person, scope, rules, txn.time, model):
            return None
        parts = template_rows.read_parts(txn, entry.lookup, template.slot, model)
        return person.subject_id, parts.original


def _reservoir_sample(everyone: Iterable[_Enrolled], size: int) -> tuple[list[_Enrolled], int]:
    """An even sample that is the same on each run, and how many there were."""
    chance = random.Random(0)
    sample: list[_Enrolled] = []
    count = 0
    for count, each in enumerate(everyone, 1):
        if count <= size:
            sample.append(each)
        elif (place := chance.randrange(count)) < size:
            sample[place] = each
    return sample, count
