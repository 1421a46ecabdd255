"""Settings: a preset's defaults, then the config file, then `--set`, then flags."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from gicf_core.errors import InputError
from gicf_core.languages import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, is_mixed
from gicf_jobs.base.section import Section
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.spark.session import SparkSettings

Preset = Literal["accurate", "fast", "paper"]


class PrepareSettings(Section):
    labels: Literal["proportional", "binary"] = "proportional"
    """`proportional` maps the scale onto 0 to 1; `binary` gives 0 or 1 and leaves middle ratings out."""
    min_count: PositiveInt = 2
    """A CNN's vocabulary holds the words that occur this often."""


class EncoderSettings(Section):
    name: str = ENGLISH_ENCODER
    """A Hugging Face model or a folder. In `fast`, the teacher's. Unset, the corpus's languages may change it."""
    pooling: Literal["mean", "cls", "last", "max"] | None = None
    """Default: what the encoder declares, or else `mean`."""
    prefix: str | None = None
    """Text put before each sentence. Default: what the encoder expects."""
    layers: PositiveInt | None = None
    """Keep only the first layers. Default: 10 of the default encoder, all of any other."""
    tune_layers: int = Field(0, ge=0)
    """How many of the top layers the pretrain job tunes on review labels."""

    @property
    def kept_layers(self) -> int | None:
        return self.layers or (10 if self.name == ENGLISH_ENCODER else None)

    def for_languages(self, shares: dict[str, float]) -> Self:
        """With no encoder named, a corpus that is not all English gets the multilingual one."""
        is_open = "name" not in self.model_fields_set
        return self.model_copy(update={"name": MULTILINGUAL_ENCODER}) if is_open and is_mixed(shares) else self


class PretrainSettings(Section):
    steps: PositiveInt = 200
    """The most optimiser steps; a small corpus gets fewer."""
    batch_reviews: int = Field(16, ge=2)
    """Reviews in a step, over all workers."""
    learning_rate: PositiveFloat = 2e-4
    """Adam's peak rate."""
    workers: PositiveInt | None = None
    """Default: every free GPU or CPU slot, up to 8."""
    checkpoint_steps: PositiveInt = 100
    """Steps between checkpoints."""


class TeacherSettings(Section):
    model: str | None = None
    """An existing model to teach `fast`. Default: an `accurate` one is trained first."""
    sentences: PositiveInt = 50_000
    """How many sentences the teacher scores."""


class CascadeSettings(Section):
    share: float | None = Field(None, gt=0, lt=1)
    """In `accurate`: the transformer reads only this share of the text, and a CNN settles the rest."""


class TrainSettings(Section):
    max_reviews: int = Field(2_100, ge=20)
    """The size of the class-balanced sample that is embedded and trained on."""
    group_weight: PositiveFloat | Literal["auto"] = 30.0
    """Lambda. `auto` tries 1, 3, 10 and 30, and takes the lowest Brier score on the validation reviews."""
    gamma: PositiveFloat | Literal["auto", "off"] = "auto"
    """The kernel's bandwidth. `auto` sets it from the data; `off` leaves the similarity term out."""
    batch_reviews: int = Field(50, ge=2, le=1_000)
    """Reviews in a batch."""
    steps_per_batch: PositiveInt = 3
    """Optimiser steps on each batch."""
    epochs: PositiveInt = 3
    """Passes over the sample; at least 150 batches are drawn."""
    learning_rate: PositiveFloat = 0.003
    """Adam's first rate; it falls to zero."""
    weight_decay: float = Field(0.3, ge=0)
    """An L2 penalty on the head, relative to the group term."""


class NeutralSettings(Section):
    band: float | None = Field(None, ge=0, lt=0.5)
    """A score within this of 0.5 is neutral. Default: wide enough for plain statements of fact."""
    coverage: float | None = Field(None, gt=0, le=1)
    """Set the band so that this share of the validation sentences is positive or negative."""
    sentences: str | None = None
    """Fit the band to this file of labelled sentences, some of them neutral."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(value is not None for value in (self.band, self.coverage, self.sentences)) > 1:
            raise ValueError("set only one of band, coverage and sentences")
        return self


class EvaluateSettings(Section):
    max_reviews: PositiveInt = 25_000
    """Test reviews beyond this many are sampled, by a hash of their text."""


class RescoreSettings(Section):
    max_deleted_share: float = Field(default=0.2, ge=0, le=1)
    """The share of the table's reviews that one snapshot may delete. Left unset, up to 5 reviews also pass."""
    hold_deletions: bool = True
    """Delete nothing while a row is too damaged to show its id, since any missing review could be that row."""
    file_reviews: PositiveInt = 50_000
    """About the most reviews in a new file. Smaller files make an edit cheaper, and a failure lose less."""


class LanguageModelSettings(Section):
    """A language model that labels a sample of reviews with their topics. None is used unless `url` is set."""

    url: str | None = None
    """An OpenAI-compatible server, as in http://localhost:8000/v1. Reviews are sent there."""
    model: str | None = None
    """The model's name on that server."""
    key: str | None = None
    """The environment variable that holds the server's key, written env:NAME."""
    max_reviews: PositiveInt = 500
    """The most reviews that one run sends."""

    @model_validator(mode="after")
    def _check_server(self) -> Self:
        """Settings are logged, so none of these may hold a secret; nor does a refusal repeat the value."""
        if (self.url is None) != (self.model is None):
            raise ValueError("set url and model together")
        if self.url is not None and not re.fullmatch(r"https?://[^\s/@?#]+[^\s@?#]*", self.url):
            raise ValueError("url must start with http:// or https://, and hold no user, password or query")
        if self.key is not None and not re.fullmatch(r"env:[A-Za-z_]\w*", self.key):
            raise ValueError("key must be written env:NAME, with the key itself in that environment variable")
        return self


class TopicsSettings(Section):
    """How topics are found and assigned."""

    encoder: str | None = None
    """A Hugging Face model or a folder, made for similarity. Default: by the clauses' languages."""
    llm: LanguageModelSettings = Field(default_factory=LanguageModelSettings)


class MlflowSettings(Section):
    experiment: str | None = None
    """Default: MLFLOW_EXPERIMENT_NAME, or `gicf`."""
    upload_report: bool = False
    """Also log what quotes reviews, such as the report. `gicf forget` cannot erase it from MLflow."""


class Settings(Section):
    preset: Preset = "accurate"
    """Which encoder to train, and the defaults that suit it."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the weights and the order of batches. The validation split does not depend on it."""
    precision: Literal["auto", "float32", "int8", "float16", "bfloat16"] = "auto"
    """A transformer's arithmetic. `auto`: int8 on CPUs and float16 on GPUs; when scoring, the model's own."""
    input: InputSettings = Field(default_factory=InputSettings)
    prepare: PrepareSettings = Field(default_factory=PrepareSettings)
    encoder: EncoderSettings = Field(default_factory=EncoderSettings)
    pretrain: PretrainSettings = Field(default_factory=PretrainSettings)
    teacher: TeacherSettings = Field(default_factory=TeacherSettings)
    cascade: CascadeSettings = Field(default_factory=CascadeSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
    neutral: NeutralSettings = Field(default_factory=NeutralSettings)
    evaluate: EvaluateSettings = Field(default_factory=EvaluateSettings)
    rescore: RescoreSettings = Field(default_factory=RescoreSettings)
    topics: TopicsSettings = Field(default_factory=TopicsSettings)
    spark: SparkSettings = Field(default_factory=SparkSettings)
    mlflow: MlflowSettings = Field(default_factory=MlflowSettings)

    def public(self, *prefixes: str) -> dict[str, Any]:
        """By dotted key, all or those that start with a prefix. Spark properties are left out: any may be a secret."""
        values = self.model_dump(mode="json", exclude={"spark": {"conf"}}) | {"input": self.input.public()}
        return {key: value for key, value in flatten(values) if key.startswith(prefixes or "")}

    def for_teacher(self) -> Settings:
        """The `accurate` run that teaches this `fast` one."""
        workers = {"workers": self.pretrain.workers}
        own = {"pretrain": PretrainSettings.model_validate(workers), "train": TrainSettings()}
        return self.model_copy(update={"preset": "accurate", "neutral": NeutralSettings(), **own})

    def for_student(self) -> Settings:
        """The `fast` run that gives this cascade its CNN."""
        pretrain = PretrainSettings.model_validate(
            _nest(PRESETS["fast"])["pretrain"] | {"workers": self.pretrain.workers}
        )
        return self.model_copy(update={"preset": "fast", "pretrain": pretrain})


PRESETS: dict[str, dict[str, Any]] = {
    "accurate": {},
    "fast": {
        "pretrain.steps": 3_000,
        "pretrain.learning_rate": 0.0015,
        "train.max_reviews": 20_000,
        "train.epochs": 1,
    },
    "paper": {
        "prepare.labels": "binary",
        "prepare.min_count": 5,
        "pretrain.steps": 2_500,
        "pretrain.batch_reviews": 50,
        "pretrain.learning_rate": 0.006,
        "train.max_reviews": 50_000,
        "train.group_weight": 0.04,
        "train.gamma": 1.0,
        "train.steps_per_batch": 7,
        "train.learning_rate": 0.03,
        "train.weight_decay": 0.0,
        "neutral.band": 0.048,
    },
}
_OPEN_MAPS = ("input.options.", "spark.conf.")


def load_settings(
    config: str | None = None, assignments: Sequence[str] = (), flags: Mapping[str, object] | None = None
) -> Settings:
    """`assignments` are `key=value` texts; `flags` are values by dotted key, unset ones being None or empty."""
    given = dict(flatten(_read_config(config))) if config else {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes key=value, as in --set seed=1; got '{assignment}'.")
        given[key.strip()] = _parse_value(key.strip(), text)
    given |= {key: value for key, value in (flags or {}).items() if value not in (None, [], ())}

    known = [*_known_keys(Settings)]
    for key in given:
        if key not in known and not key.startswith(_OPEN_MAPS):
            nearest = [each for each in known if each.endswith(f".{key}")] or difflib.get_close_matches(
                key, known, 1, 0
            )
            raise InputError(f"Unknown setting '{key}'. Did you mean '{nearest[0]}'?")
    defaults = PRESETS.get(str(given.get("preset")), {})
    if any(key.startswith("neutral.") for key in given):
        defaults = {key: value for key, value in defaults.items() if key != "neutral.band"}
    try:
        return Settings.model_validate(_nest(defaults | given))
    except ValidationError as error:
        raise InputError(_explain(error, known)) from None


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _parse_value(key: str, text: str) -> object:
    """Values stay text for pydantic to convert, so that a column named `007` or `no` survives."""
    if key in ("input.id_col", "input.keep") or (key == "input.text_col" and text[:1] + text[-1:] == "[]"):
        return [name.strip() for name in text.strip("[]").split(",") if name.strip()]
    return None if text == "null" and not key.startswith(_OPEN_MAPS) else text


def _read_config(path: str) -> Mapping[str, Any]:
    try:
        # BaseLoader keeps every value as text, for the same reason as in `_parse_value`.
        values = yaml.load(Path(path).expanduser().read_bytes(), yaml.BaseLoader) or {}
    except OSError as error:
        raise InputError(f"Cannot read the config file {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(f"{path} is not valid YAML" + (f" at line {mark.line + 1}." if mark else ".")) from None
    if not isinstance(values, Mapping):
        raise InputError(f"{path} must hold settings as `key: value` lines.")
    sections = {key.partition(".")[0] for key in _known_keys(Settings) if "." in key}
    pairs = flatten(values)
    return {key: None if value == "null" else value for key, value in pairs if value or key not in sections}


def _known_keys(section: type[Section], prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from _known_keys(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name


def _nest(values: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in values.items():
        *parents, last = key.split(".", 2)
        holder = nested
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[last] = value
    return nested


def _explain(error: ValidationError, known: list[str]) -> str:
    problems: dict[str, list[str]] = {}
    for each in error.errors():
        path = [str(part) for part in each["loc"]]
        while len(path) > 1 and not any(f"{key}.".startswith(f"{'.'.join(path)}.") for key in known):
            path.pop()
        problems.setdefault(".".join(path), []).append(each["msg"])
    lines = (f"{key}: {', or '.join(messages)}." for key, messages in problems.items())
    return "\n".join(lines).replace("Value error, ", "").replace("Input should", "should")
