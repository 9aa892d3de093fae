"""A pack is a detector, an embedder and the thresholds measured for them. Imports nothing heavy."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from faceauth.errors import ModelError, PolicyError, SettingsError
from faceauth.inference.catalogue import EMBEDDER, ModelFile
from faceauth.settings import Settings
from faceauth.validation import explain, read_toml, suggestion

# Counts changes to alignment that move every pack's embeddings.
ALIGNMENT = 1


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
    """With neither `embedder` nor `insightface`, it is the default pack."""

    name: str = Field(pattern=r"^[\w.-]{1,32}$")
    licence: str
    commercial: bool
    detector: DetectorFile | None = None
    embedder: EmbedderFile | None = None
    insightface: str | None = Field(None, pattern=r"^\w+$")
    thresholds: Thresholds = Thresholds()
    folder: Path = Path()

    def fingerprint(self) -> str:
        """Stored with each template, and changed by whatever would change an embedding."""
        if self.insightface:
            recipe = "".join(map(_digest, sorted(self.insightface_folder().glob("*.onnx"))))
        elif self.embedder:
            parts = (self.embedder, self.detector)
            recipe = "".join(
                part.model_dump_json(exclude={"file"}).lower() for part in parts if part
            )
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


DEFAULT = Pack(
    name="default",
    licence="MIT and Apache-2.0",
    commercial=True,
    # Set for the hardest group measured, not for LFW.
    thresholds=Thresholds(standard=0.57, high=0.62, least=0.4, source="docs/accuracy.md"),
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
_PUBLISHED = {"buffalo_l": Thresholds(standard=0.45, source="InsightFace's own default for people")}


def load_pack(settings: Settings) -> Pack:
    name = settings.pack
    if name.lower().endswith(".toml"):
        pack = _read(settings.home / Path(name).expanduser())
    elif (name := name.lower()) in INSIGHTFACE:
        licence, thresholds = "non-commercial research only", _PUBLISHED.get(name, Thresholds())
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


def threshold_of(pack: Pack, settings: Settings, high_for: str | None = None) -> float:
    """`high_for` cites the rule, if any, that asks for the high level."""
    levels, own = pack.thresholds, settings.threshold
    if own and own < levels.least:
        raise SettingsError(
            f"`threshold` is {own}, but the pack {pack.name} needs at least {levels.least}"
        )
    if high_for and not levels.high:
        raise PolicyError(f"the pack {pack.name} has no `high` threshold, which {high_for} needs")
    if high_for and own and own < (levels.high or 1):
        raise PolicyError(f"`threshold` is {own}, but {high_for} needs {levels.high}")
    threshold = own or (levels.high if high_for else levels.standard)
    if threshold is None:
        raise SettingsError(
            f"the pack {pack.name} has no calibrated threshold, so it cannot make decisions; "
            "measure one on your own people and set `threshold`"
        )
    return threshold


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
