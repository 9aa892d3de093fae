"""The checks of `faceauth doctor`. It downloads nothing, and one failure hides no other."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from faceauth.auth import FaceAuth
from faceauth.errors import (
    DeviceError,
    FaceAuthError,
    ModelError,
    SetupError,
    UnconfirmedRestoreError,
)
from faceauth.inference import installation
from faceauth.inference.catalogue import DETECTOR, EMBEDDER, LIVENESS
from faceauth.inference.download import state_of
from faceauth.locales import catalogue
from faceauth.matching import packs
from faceauth.settings import Settings, load_settings
from faceauth.vocabulary import Concern


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    ok: bool
    detail: str


def diagnose(home: Path | None) -> list[Check]:
    settings = load_settings(home)
    checks = [
        _check("packages", _packages),
        _check("models", partial(_models, settings)),
        _check("liveness", partial(_liveness, settings)),
    ]
    try:
        auth = FaceAuth(home)
    except FaceAuthError as error:
        return [*checks, Check("home", False, str(error))]
    with auth:
        checks.append(
            Check("home", True, f"{auth.settings.home}, under {', '.join(auth.settings.policy)}")
        )
        on_home = {
            "database": lambda auth: auth.keys.status().database,
            "threshold": lambda auth: str(auth.threshold),
            "keys": _keys,
            "audit": _audit,
            "retention": _retention,
            "enrolments": _enrolments,
            "languages": _languages,
        }
        return checks + [_check(name, partial(test, auth)) for name, test in on_home.items()]


def _check(name: str, test: Callable[[], str]) -> Check:
    try:
        return Check(name, True, test())
    except FaceAuthError as error:
        return Check(name, False, str(error))


def _packages() -> str:
    versions = installation.installed()
    if problems := installation.clashes(versions):
        raise SetupError("; and ".join(problems))
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def _models(settings: Settings) -> str:
    from faceauth.inference.session import CUDA, is_installed
    from faceauth.matching.engine import engine_for

    pack = packs.load_pack(settings)
    for model, replacement in ((DETECTOR, pack.detector), (EMBEDDER, pack.embedder)):
        if replacement or pack.insightface:
            continue
        if (state := state_of(model, settings.model_dir)) != "ready":
            raise ModelError(
                f"{settings.model_dir / model.name} is {state}; run `faceauth models pull`"
            )
    if pack.insightface and not (pack.folder / "models" / pack.insightface).is_dir():
        raise ModelError(f"the pack {pack.name} is missing; run `faceauth models pull`")
    if settings.device == "cuda" and not is_installed(CUDA):
        raise DeviceError(
            'this ONNX Runtime has no CUDA; run `pip install ".[gpu]"`, then doctor again'
        )
    engine = engine_for(settings, pack)
    return (
        f"pack {pack.name} ({engine.matcher.variant}), "
        f"on {engine.runtime.provider}, threads: {engine.runtime.thread_count}"
    )


def _liveness(settings: Settings) -> str:
    states = {model.name: state_of(model, settings.model_dir) for model in LIVENESS}
    summary = ", ".join(f"{name} is {state}" for name, state in states.items() if state != "ready")
    if "damaged" in states.values():
        raise ModelError(f"{summary}; delete what is damaged and run `faceauth models pull`")
    return f"{summary}: downloaded when first needed" if summary else "the models are ready"


def _keys(auth: FaceAuth) -> str:
    status = auth.keys.status()
    if status.ledger_in_doubt:
        raise UnconfirmedRestoreError
    if status.rotating:
        raise SetupError("a rotation is unfinished; run `faceauth keys rotate`")
    return status.source


def _audit(auth: FaceAuth) -> str:
    report = auth.audit.verify()
    if not report:
        raise SetupError(str(report.problem))
    return f"the chain is whole; entries: {report.entries}"


def _retention(auth: FaceAuth) -> str:
    report = auth.purge(dry_run=True)
    if report.caution:
        raise SetupError(f"{report.caution}; check `faceauth purge --dry-run`, then purge")
    if report.clock_set_back:
        raise SetupError(f"{report.clock_doubt}; set it, or confirm it with `faceauth purge`")
    return f"people due for purging: {len(report.expired)}"


def _languages(auth: FaceAuth) -> str:
    codes = catalogue.codes(auth.settings.home)
    for code in codes:
        catalogue.require_whole(code, auth.settings.home)
        auth.notice(code)
    return ", ".join(codes)


def _enrolments(auth: FaceAuth) -> str:
    counts = Counter(concern for person in auth.people() for concern in person.concerns)
    for concern, need in ((Concern.OUTDATED, "enrol"), (Concern.NEEDS_CONSENT, "consent")):
        if count := counts[concern]:
            raise SetupError(
                f"people who must {need} again: {count}; see `faceauth list --only {concern}`"
            )
    return "all are on the current model and terms"
