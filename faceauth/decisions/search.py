"""Finds the one person in the gallery whom a probe may show."""

from faceauth.decisions.stages import Admission, Candidate, Miss, Search
from faceauth.deployment.deployment import Deployment
from faceauth.matching.index import TemplateIndex
from faceauth.matching.margins import MAX_LEARNED_GAIN, score_to_stand_out
from faceauth.matching.protocol import Vector
from faceauth.results import Reason
from faceauth.vault import queries


class Searcher:
    def __init__(self, deployment: Deployment) -> None:
        self._gallery = deployment.gallery
        self._database = deployment.store.database

    def search(self, admission: Admission, probe: Vector) -> Search:
        model = admission.model
        with self._gallery.filled(
            model.name, admission.time, lambda: TemplateIndex(model.name, model.examiner.engine)
        ) as index:
            hit = index.search(probe)
            threshold = model.scorer.gallery_rule.threshold(model.threshold, len(index))
        if hit is None:
            return Miss(Reason.NO_MATCH, threshold, None)
        # The gallery holds first enrolments alone, so nothing added to one can displace another.
        if not hit.score >= threshold - MAX_LEARNED_GAIN:
            return Miss(Reason.NO_MATCH, threshold, hit.score)
        if hit.score < score_to_stand_out(hit.runner_up):
            reason = Reason.AMBIGUOUS if hit.score >= threshold else Reason.NO_MATCH
            return Miss(reason, threshold, hit.score)
        return Candidate(queries.lookup_of(self._database, hit.key), threshold)
