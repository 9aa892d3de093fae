"""A pack is a detector, an embedder and the thresholds measured for them. Imports nothing heavy."""

import hashlib
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from faceauth._util.files import expanded
from faceauth._util.validation import explain, read_toml, suggestion
from faceauth.errors import InputError, ModelError, SettingsError
from faceauth.inference.catalogue import EMBEDDER, ModelFile
from faceauth.settings import Settings

# Counts changes to alignment after which stored templates would no longer match.
ALIGNMENT = 1
# The same, for the features of the classical matchers.
CLASSICAL_FEATURES = 1
# Ahead, to each side, up and down.
POSE_COUNT = 5


class Preprocessing(StrEnum):
    """What a PCA matcher does to a face first."""

    LIGHT = "light"
    HIGHPASS = "highpass"
    EQUALIZE = "equalize"


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


class Thresholds(_Table):
    """`least` bounds the `threshold` setting. `high` is for policies that ask for that level."""

    standard: float | None = Field(None, gt=0, lt=1)
    high: float | None = Field(None, gt=0, lt=1)
    least: float = Field(0.2, gt=0, lt=1)
    source: str | None = None

    @model_validator(mode="after")
    def _calibrated(self) -> Self:
        if self.standard and not self.source:
            raise ValueError("say in `source` how the threshold was calibrated")
        if self.high and self.high < (self.standard or 1):
            raise ValueError("`high` needs a `standard` that is no higher")
        return self


class _File(_Table):
    file: Path
    sha256: str = Field(pattern="^[0-9a-fA-F]{64}$")

    def located(self, folder: Path) -> tuple[ModelFile, Path]:
        path = folder / self.file
        return ModelFile("pack", path.name, self.sha256.lower(), "", ()), path.parent


class DetectorFile(_File):
    format: Literal["yunet", "scrfd"]


class EmbedderFile(_File):
    """The model gets `(pixels - mean) / std`. Nothing about it is guessed."""

    channels: Literal["rgb", "bgr"]
    mean: float
    std: float = Field(gt=0)
    size: int = Field(112, ge=32, le=512)
    layout: Literal["nchw", "nhwc"] = "nchw"


class Pack(_Table):
    """With neither `embedder` nor `insightface`, it is the default pack or a classical matcher."""

    name: str = Field(pattern=r"^[\w.:-]{1,32}$")
    licence: str
    commercial: bool
    detector: DetectorFile | None = None
    embedder: EmbedderFile | None = None
    insightface: str | None = Field(None, pattern=r"^\w+$")
    thresholds: Thresholds = Thresholds.model_construct()
    folder: Path = Path()

    @property
    def is_classical(self) -> bool:
        return not (self.embedder or self.insightface) and self.name != "default"

    @property
    def is_normalised(self) -> bool:
        """The cohort's statistics are of the default embedder, so other matchers score by cosine."""
        return not (self.embedder or self.insightface or self.is_classical)

    @property
    def is_fitted(self) -> bool:
        return self.is_classical and self.name not in _GRAPHS

    @property
    def poses(self) -> int:
        return POSE_COUNT if self.is_classical and self.name.startswith(BY_POSE) else 1

    @property
    def fits_on_badge(self) -> bool:
        return not self.is_classical

    def continuity_threshold(self, threshold: float) -> float:
        """What a clip's frames are held to, for showing one person. It follows a lower calibration."""
        if self.is_classical:
            return DEFAULT_THRESHOLD
        return min(threshold, self.thresholds.standard or 1)

    def is_ready(self, *, has_subspace: bool) -> bool:
        return has_subspace or not self.is_fitted

    def fixed_model(self) -> str | None:
        """The name of its templates' model, or None where that depends on a fitted subspace."""
        return None if self.is_fitted else self.fingerprint()

    def require_standalone(self) -> None:
        if self.is_fitted:
            raise SettingsError(
                f"{self.name} works only inside its home; set FACEAUTH_MATCHER=deep for this"
            )

    def require_fittable(self) -> None:
        if not self.is_fitted:
            raise InputError(
                f"the matcher {self.name} is not fitted; set `matcher` to one of: {', '.join(SUBSPACES)}"
            )

    def fingerprint(self) -> str:
        """Stored with each template, and changed by whatever would change an embedding."""
        if self.insightface:
            recipe = "".join(map(_digest, sorted(self.insightface_folder().glob("*.onnx"))))
        elif self.embedder:
            parts = (self.embedder, self.detector)
            recipe = "".join(
                part.model_dump_json(exclude={"file"}).lower() for part in parts if part
            )
        elif self.is_classical:
            return f"{self.name}-{CLASSICAL_FEATURES}-{ALIGNMENT}"
        else:
            return f"sface-{EMBEDDER.sha256[:8]}-{ALIGNMENT}"
        return f"{self.insightface or 'onnx'}-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}-{ALIGNMENT}"

    def insightface_folder(self) -> Path:
        """Where InsightFace keeps the pack. It downloads one that is missing."""
        folder = self.folder / "models" / str(self.insightface)
        if not folder.is_dir():
            from faceauth.matching.insight import download

            download(str(self.insightface), self.folder)
        if not any(folder.glob("*.onnx")):
            raise ModelError(
                f"{folder} holds no .onnx file; move the pack's files into it, out of any subfolder"
            )
        return folder


# Set for the hardest group measured, not for LFW.
DEFAULT_THRESHOLD = 0.57
# The built-in ones skip validation, which would slow the start of every command.
DEFAULT = Pack.model_construct(
    name="default",
    licence="MIT and Apache-2.0",
    commercial=True,
    thresholds=Thresholds.model_construct(
        standard=DEFAULT_THRESHOLD, high=0.62, least=0.4, source="docs/accuracy.md"
    ),
)
INSIGHTFACE = (
    "buffalo_l",
    "buffalo_m",
    "buffalo_s",
    "buffalo_sc",
    "antelopev2",
    "raccoon_l",
    "raccoon_s",
)
_PUBLISHED = {"buffalo_l": Thresholds.model_construct(standard=0.45, source="docs/packs.md")}


_GRAPHS = {
    name: Thresholds.model_construct(standard=standard, least=0.5, source="docs/classical.md")
    for name, standard in (("gabor-lbp", 0.71), ("gabor", 0.75), ("lbp", 0.71))
}
BY_POSE = "2d2pca-pose"
SUBSPACES = ("pca", "pca-lda", "2dpca", "2d2pca", BY_POSE)
_CLASSICAL = (
    *_GRAPHS,
    *SUBSPACES,
    *(f"{method}:{each}" for method in SUBSPACES for each in Preprocessing),
)


def load_pack(settings: Settings) -> Pack:
    if settings.matcher.lower() == "deep":
        return _deep(settings.pack, settings)
    if settings.pack.lower() != DEFAULT.name:
        raise SettingsError("`pack` is for the deep matcher; leave out either it or `matcher`")
    return _classical(settings.matcher)


def named(name: str, settings: Settings) -> Pack:
    """A matcher or a pack, as a command names one."""
    if name.lower().endswith(".toml"):
        return _deep(str(expanded(name).absolute()), settings)
    if name.lower() in ("deep", DEFAULT.name, *INSIGHTFACE):
        return _deep(settings.pack if name.lower() == "deep" else name, settings)
    return _classical(name)


def _classical(given: str) -> Pack:
    name = given.lower().replace("_", "-")
    if name not in _CLASSICAL:
        known = ["deep", *_GRAPHS, *SUBSPACES]
        raise SettingsError(
            f"unknown matcher {given!r}{suggestion(name, known)}; use one of: {', '.join(known)}; "
            f"a PCA matcher can end in :{', :'.join(Preprocessing)}"
        )
    return Pack(
        name=name, licence="Apache-2.0", commercial=True, thresholds=_GRAPHS.get(name, Thresholds())
    )


def _deep(name: str, settings: Settings) -> Pack:
    if name.lower().endswith(".toml"):
        pack = _read(settings.home / expanded(name))
    elif (name := name.lower()) in INSIGHTFACE:
        licence = "non-commercial research only"
        thresholds = _PUBLISHED.get(name, Thresholds())
        pack = Pack(
            name=name, licence=licence, commercial=False, insightface=name, thresholds=thresholds
        )
    elif name == DEFAULT.name:
        return DEFAULT
    else:
        known = [DEFAULT.name, *INSIGHTFACE]
        raise SettingsError(
            f"unknown pack {name!r}{suggestion(name, known)}; give a pack.toml or one of: {', '.join(known)}"
        )
    return (
        pack.model_copy(update={"folder": settings.insightface_dir}) if pack.insightface else pack
    )


def require_licence(pack: Pack, settings: Settings) -> None:
    if (pack.insightface or not pack.commercial) and not settings.accept_pack_licence:
        raise SettingsError(
            f"the licence of the pack {pack.name} ({pack.licence}) restricts commercial use; "
            "if your use is allowed, set `accept_pack_licence = true`"
        )


def _read(path: Path) -> Pack:
    try:
        pack = Pack.model_validate(read_toml(path, SettingsError) | {"folder": path.parent})
    except ValidationError as error:
        keys = [*Pack.model_fields, *Thresholds.model_fields, *EmbedderFile.model_fields, "format"]
        raise SettingsError(f"{path}: {explain(error, keys)}") from None
    if bool(pack.embedder) == bool(pack.insightface) or (pack.insightface and pack.detector):
        raise SettingsError(
            f"{path}: give either an [embedder], with any [detector], or `insightface`"
        )
    return pack


def _digest(path: Path) -> str:
    status = path.stat()
    return _digest_once(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=16)
def _digest_once(path: Path, *_: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
