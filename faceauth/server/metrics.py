"""Prometheus metrics. No label holds anything that a caller chose."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "faceauth_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "faceauth_request_seconds",
            "Time to an answer.",
            ["route"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self._decisions = Counter(
            "faceauth_decisions", "Decisions made.", ["action", "accepted"], registry=registry
        )

    def served(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def decided(self, action: str, *, accepted: bool) -> None:
        self._decisions.labels(action, str(accepted).lower()).inc()
