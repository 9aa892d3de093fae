"""Settings, from arguments, then `FACEAUTH_*` variables, then `faceauth.toml`."""

import os
from datetime import date, tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias
from zoneinfo import ZoneInfo

from dateutil.tz import tzlocal
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
)

from faceauth._util.files import expanded
from faceauth._util.periods import Period
from faceauth._util.user_folders import NOWHERE, user_folder
from faceauth._util.validation import explain, read_toml, suggestion
from faceauth.errors import SettingsError
from faceauth.vocabulary import Placement, Setting, as_word

FILE_NAME = "faceauth.toml"
PREFIX = "FACEAUTH_"

Home: TypeAlias = str | os.PathLike[str] | None
Folder = Annotated[Path, AfterValidator(lambda path: expanded(path).absolute())]
Text = Annotated[str, Field(min_length=1, max_length=2000)]
Origin = Annotated[str, Field(pattern=r"^https?://[^\s/#?@*]+/?$")]


class Settings(BaseModel):
    """docs/settings.md describes each."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        protected_namespaces=(),  # Pydantic 2.9 would warn of `model_dir`.
        str_strip_whitespace=True,
        validate_default=True,
    )

    home: Folder = Field(default_factory=lambda: user_folder("data") / "home")
    key_dir: Folder = Field(default_factory=lambda: user_folder("config") / "keys")
    model_dir: Folder = Field(default_factory=lambda: user_folder("cache") / "models")
    cache_dir: Folder = Field(default_factory=lambda: user_folder("cache") / "graphs")
    master_key: SecretStr | None = None
    database_url: SecretStr | None = None
    ledger_url: SecretStr | None = None
    key_provider: Text | None = None
    actor: Text | None = None

    threads: int | None = Field(None, ge=1, le=256)
    threshold: float | None = Field(None, gt=0, lt=1)
    device: Annotated[
        Literal["auto", "cpu", "cuda"], BeforeValidator(lambda text: as_word(str(text)))
    ] = "auto"
    level: Annotated[
        Literal["standard", "high"], BeforeValidator(lambda text: as_word(str(text)))
    ] = "standard"
    matcher: Text = "deep"
    pack: Text = "default"
    accept_pack_licence: bool = False
    insightface_dir: Folder = Field(
        default_factory=lambda: Path("~/.insightface"), validate_default=True
    )
    passive_liveness: bool = True
    duplicate_check: bool = True
    mirrored: bool | None = None
    expression: bool = False
    camera: SecretStr | None = None
    rotate: int = Field(0, ge=0, le=270, multiple_of=90)
    mqtt_url: SecretStr | None = None
    public_url: str | None = Field(None, pattern=r"^https?://[^\s#?]+$")
    app_origins: tuple[Origin, ...] = ()

    policy: tuple[Text, ...] = Field(("baseline",), min_length=1)
    controller: Text | None = None
    contact: Text | None = None
    address: Text | None = None
    data_protection_officer: Text | None = None
    purpose: Text = "access control"
    setting: Setting | None = None
    placement: Placement | None = None
    alternative: Text | None = None
    assessment: Text | None = None
    recipients: Text | None = None
    transfers: Text | None = None
    storage_location: Text | None = None
    transmits: bool = False
    conforming_pad: bool = False
    filed_on: date | None = None
    retention: Period | None = None
    audit_retention: Period | None = None
    language: Annotated[Text, AfterValidator(str.lower)] = "en"
    timezone: ZoneInfo | None = None

    @property
    def zone(self) -> tzinfo:
        return self.timezone or tzlocal()

    def require_folders(self) -> None:
        """Raises `SettingsError` if the store or its keys have no place, for want of a home folder."""
        needed = {"HOME": self.home}
        if not (self.ledger_url and (self.master_key or self.key_provider)):
            needed["KEY_DIR"] = self.key_dir
        if unset := [PREFIX + name for name, path in needed.items() if NOWHERE in path.parents]:
            raise SettingsError(f"this user has no home folder; set {' and '.join(unset)}")

    def require_expression(self) -> None:
        if not self.expression:
            raise SettingsError(
                f"the expression check is off; set {PREFIX}EXPRESSION=true to turn it on"
            )

    @field_validator("policy", "app_origins", mode="before")
    @classmethod
    def _split_lists(cls, value: object) -> object:
        names = value.split(",") if isinstance(value, str) else value
        names = [names] if isinstance(names, Path) else names
        return [str(name) for name in names] if isinstance(names, list | tuple) else names


def load_settings(home: Home = None, **overrides: Any) -> Settings:
    given = _from_environment() | overrides | ({} if home is None else {"home": home})
    _refuse_misspelt_variables()
    folder = validated(given, "settings").home
    path = folder / FILE_NAME
    saved = read_toml(path, SettingsError) if os.path.exists(path) else {}  # noqa: PTH110
    for key in ("home", "master_key"):
        if key in saved:
            raise SettingsError(f"{path}: {key} does not belong here; set {PREFIX}{key.upper()}")
    for key in ("key_dir", "model_dir", "cache_dir", "insightface_dir"):
        if isinstance(saved.get(key), str):
            saved[key] = folder / expanded(saved[key])
    return validated(saved | given, str(path))


def validated(values: dict[str, Any], origin: str) -> Settings:
    try:
        return Settings(**values)
    except ValidationError as error:
        raise SettingsError(f"{origin}: {explain(error, Settings.model_fields)}") from None


def _from_environment() -> dict[str, Any]:
    """In any letter case. An empty variable counts as unset."""
    variables = {name.upper(): value for name, value in os.environ.items() if value}
    wanted = {PREFIX + key.upper(): key for key in Settings.model_fields}
    return {key: variables[name] for name, key in wanted.items() if name in variables}


def _refuse_misspelt_variables() -> None:
    """Only near misses: Kubernetes sets FACEAUTH_PORT and the like for a service of this name."""
    for variable in os.environ:
        key = variable.removeprefix(PREFIX).lower()
        unknown = variable.startswith(PREFIX) and key not in Settings.model_fields
        if unknown and (meant := suggestion(key, Settings.model_fields, cutoff=0.8)):
            raise SettingsError(f"unknown setting {variable}{meant}")
