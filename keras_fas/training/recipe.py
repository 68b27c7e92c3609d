"""Training settings: an architecture's defaults, then a settings file, then flags."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field, ValidationError, field_validator, model_validator

from keras_fas import pretrained
from keras_fas.datasets.readers import ReadOptions
from keras_fas.datasets.settings import FeedSettings
from keras_fas.faces.framing import Registration
from keras_fas.inference.spec import PAPERS, ModelSpec
from keras_fas.io.tables import read_text
from keras_fas.utils.errors import InputError, explain

_SCALAR = re.compile(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_RENAMED = {"remould": "depth_jitter"}


class Recipe(FeedSettings):
    """docs/training.md explains each key. A stored run that lacks a key was trained with the default here."""

    model: dict[str, Any] = Field(default_factory=dict)
    protocol: str = "default"

    epochs: int = Field(default=30, ge=1)
    stages: tuple[Literal["plain", "live-doubled", "balanced"], ...] = Field(default=("balanced",), min_length=1)
    optimizer: Literal["sgd", "adam", "muon"] = "adam"
    learning_rate: float = Field(default=6e-3, gt=0)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    schedule: Literal["cosine", "steps"] = "cosine"
    warmup: float = Field(default=0.04, ge=0, lt=1)
    weight_decay: float = Field(default=0.03, ge=0)
    l2: float = Field(default=0.0, ge=0)
    freeze_statistics: bool = False
    freeze: tuple[str, ...] | None = None
    hard_mining: bool = True
    species_loss: float = Field(default=0.0, ge=0)

    registration: Registration | None = None
    landmarks: Path | None = None
    detector: Path | None = None
    margin: float | None = Field(default=None, ge=0.5, le=4)
    second_look: bool = False
    max_apcer: float | None = Field(default=0.01, ge=0, le=1)

    live_label: Literal["0", "1"] | None = None
    depth_unit: str = "mm"
    frames_per_clip: int = Field(default=30, ge=1)
    show_mistakes: bool = False

    @model_validator(mode="before")
    @classmethod
    def _renamed(cls, values: Any) -> Any:
        return {_RENAMED.get(key, key): value for key, value in values.items()} if isinstance(values, dict) else values

    @field_validator("live_label", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        return str(value) if isinstance(value, int) else value

    @field_validator("landmarks", "detector")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path if path in (None, Path("dlib")) else path and path.resolve()

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(self.live_label, self.depth_unit, self.frames_per_clip)

    @staticmethod
    def keys_of(changes: Mapping[str, Any]) -> set[str]:
        return set(map(_key, changes))

    def changed(self, changes: Mapping[str, Any], origin: object = "the settings") -> "Recipe":
        """Model arguments merge; everything else is replaced."""
        changes = {_key(key): _value(_key(key), value) for key, value in changes.items()}
        if isinstance(changes.get("model"), dict):
            changes["model"] = self.model | changes["model"]
        try:
            return Recipe(**self.model_dump() | changes)
        except ValidationError as error:
            raise InputError(f"In {origin}: {explain(error)}. The keys are {', '.join(Recipe.model_fields)}.") from None


def _key(key: object) -> str:
    return str(key).strip().lower().replace("-", "_").replace(" ", "_")


def _value(key: str, value: Any) -> Any:
    """Fold letter case and the decimal comma, except in paths."""
    if isinstance(value, dict):
        return {_key(inner): _value(key, item) for inner, item in value.items()}
    if not isinstance(value, str) or key in ("landmarks", "detector", "freeze"):
        return value
    value = value.strip().lower()
    if key == "model" and _SCALAR.fullmatch(value):  # no schema would convert these
        return json.loads(value)
    try:
        return float(value.replace(",", ".")) if "," in value or "e" in value else value
    except ValueError:
        return value


_PAPER = {
    "batch_size": 32, "warmup": 0, "weight_decay": 0, "hard_mining": False, "jitter_copies": 0, "flip": False,
    "recolour": False, "drop_streams": 0, "swap_streams": 0, "depth_jitter": 0, "clutter": 0, "max_apcer": None,
}  # fmt: skip
PAPER_RECIPES = {
    "slnet": Recipe().changed(
        _PAPER
        | {
            "epochs": 20,
            "stages": ["plain"],
            "optimizer": "sgd",
            "learning_rate": 0.01,
            "schedule": "steps",
            "l2": 5e-4,
        }
    ),
    "msfa": Recipe().changed(_PAPER | {"stages": ["plain", "live-doubled"], "learning_rate": 2e-4, "warp": True}),
}
PAPER_RECIPES |= dict.fromkeys(("slnet-stacked", "slnet-pixel"), PAPER_RECIPES["slnet"])
PAPER_RECIPES["mlfa-style"] = PAPER_RECIPES["msfa"]
_OURS = Recipe(mismatch=0.06)
_RECIPES = PAPER_RECIPES | {
    "slnet-mobile": _OURS.changed({"optimizer": "muon", "learning_rate": 0.01, "species_loss": 1, "second_look": True})
}
_FINE_TUNING = {
    "epochs": 6, "optimizer": "adam", "learning_rate": 4e-4, "freeze_statistics": True, "species_loss": 0,
    "flatten": 0.15,
}  # fmt: skip


def default_recipe(arch: str) -> Recipe:
    return _RECIPES.get(arch, _OURS)


def tuning_recipe(spec: ModelSpec) -> Recipe:
    """For a model that is trained already. A pretrained one has settings of its own, which its descendants keep."""
    changes: dict[str, Any] = {"max_apcer": spec.max_apcer, "second_look": bool(spec.second_look)}
    changes |= {} if spec.architecture in PAPERS else _FINE_TUNING
    return default_recipe(spec.architecture).changed(
        changes | (pretrained.tuning(spec.kind) if spec.mix_simulated else {})
    )


def _parse(text: str, origin: object) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{origin} is not YAML or JSON: {' '.join(str(error).split())}") from None


def read_settings(path: Path) -> dict[str, Any]:
    """A YAML or JSON file of recipe keys, or a run's own `settings.json`."""
    content = _parse(read_text(path).expandtabs(2).replace(":\xa0", ": "), path) or {}
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold one `key: value` to a line.")
    content = content["recipe"] if "format_version" in content and "recipe" in content else content
    Recipe().changed(content, path)
    return content


def merge_settings(file: Path | None, assignments: list[str], **flags: Any) -> dict[str, Any]:
    """A settings file, then assignments such as `model.width=0.5`, then the flags that were given."""
    merged = {_key(key): value for key, value in (read_settings(file) if file else {}).items()}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value. Write KEY=VALUE.")
        outer, _, inner = _key(key).partition(".")
        value = _parse(text, f"--set {assignment}")
        merged[outer] = {**(merged.get(outer) or {}), inner: value} if inner else value
    merged |= {key: value for key, value in flags.items() if value is not None}
    Recipe().changed(merged)
    return merged
