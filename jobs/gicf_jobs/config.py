"""Every setting, and how they are read: from the config file, then `--set`, then flags, the later winning.

A preset then fills in what the user left unset, through `Settings.with_defaults`.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import yaml
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, model_validator

from gicf_core.errors import InputError
from gicf_core.languages import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, is_mixed
from gicf_core.starter import STARTERS, Starter
from gicf_jobs.base.section import Section
from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.spark.session import SparkSettings

_OPEN_MAPS = ("input.options.", "spark.conf.")
"""Any key may follow these prefixes, since it is passed on to Spark."""

AnySection = TypeVar("AnySection", bound=Section)


class PrepareSettings(Section):
    """How ratings become labels, and words a vocabulary."""

    labels: Literal["proportional", "binary"] = "proportional"
    """`proportional` maps the scale onto 0 to 1; `binary` gives 0 or 1 and leaves middle ratings out."""
    min_count: PositiveInt = 2
    """A CNN's vocabulary holds the words that occur this often."""


class EncoderSettings(Section):
    """Which pretrained transformer turns sentences into vectors."""

    name: str = ENGLISH_ENCODER
    """A Hugging Face model or a folder. For a CNN, its teacher's. Unset, the corpus's languages may change it."""
    pooling: Literal["mean", "cls", "last", "max"] | None = None
    """Default: what the encoder declares, or else `mean`."""
    prefix: str | None = None
    """Text put before each sentence. Default: what the encoder expects."""
    layers: PositiveInt | None = None
    """Keep only the first layers. Default: 10 of the default encoder, all of any other."""
    tune_layers: int = Field(0, ge=0)
    """How many of the top layers the pretrain job tunes on review labels."""
    starter: bool = True
    """Begin from the starter of a default encoder. Off, the model owes nothing to the starter's training reviews."""

    @property
    def kept_layers(self) -> int | None:
        """How many of the encoder's layers are used; None for all."""
        return self.layers or (STARTERS[self.name].layers if self.name in STARTERS else None)

    def chosen_starter(self) -> Starter | None:
        """The starter to begin from. It fits only a default encoder that no other setting changes."""
        starter = STARTERS.get(self.name) if self.starter else None
        is_changed = self.tune_layers or self.pooling or self.prefix is not None
        return starter if starter and self.kept_layers == starter.layers and not is_changed else None

    def for_languages(self, shares: dict[str, float]) -> Self:
        """These settings, with the multilingual encoder if none was named and the corpus is not all English."""
        if "name" not in self.model_fields_set and is_mixed(shares):
            return self.model_copy(update={"name": MULTILINGUAL_ENCODER})
        return self


class PretrainSettings(Section):
    """How the encoder is trained on the ratings."""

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
    """The model that a CNN learns from, where it has one."""

    model: str | None = None
    """An existing model to learn from. Default: one on a transformer is trained first."""
    sentences: PositiveInt = 50_000
    """How many sentences the teacher scores."""


class CascadeSettings(Section):
    """Whether a CNN spares a transformer the easy sentences."""

    share: float | None = Field(None, gt=0, lt=1)
    """The transformer reads only this share of the text, and a CNN settles the rest."""


class TrainSettings(Section):
    """How the GICF head is trained on the sentences' vectors."""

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
    """Three ways to choose which scores count as neutral. At most one may be set."""

    band: float | None = Field(None, ge=0, lt=0.5)
    """A score within this of 0.5 is neutral. Default: the one that tells plain facts from opinions."""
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
    """How a model is measured on rated reviews."""

    max_reviews: PositiveInt = 25_000
    """Test reviews beyond this many are sampled, by a hash of their text."""


class RescoreSettings(Section):
    """How `gicf rescore` keeps a table current."""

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

    enabled: bool = True
    """Set to false for `gicf run` to leave topics out, as where no topic encoder can be had."""
    encoder: str | None = None
    """A Hugging Face model or a folder, made for similarity. Default: by the clauses' languages."""
    llm: LanguageModelSettings = Field(default_factory=LanguageModelSettings)


class ReportSettings(Section):
    """What the report holds."""

    max_reviews: int = Field(60_000, ge=1, le=300_000)
    """The page holds about so many reviews whole, or fewer if they average over 750 characters. It counts them all."""


class MlflowSettings(Section):
    """What is logged to MLflow, and where."""

    experiment: str | None = None
    """Default: MLFLOW_EXPERIMENT_NAME, or `gicf`."""
    upload_report: bool = False
    """Also log what quotes reviews, such as the report. `gicf forget` cannot erase it from MLflow."""


class Settings(Section):
    """All the settings of one command."""

    preset: str | None = None
    """Which steps train the model, and the defaults that suit them. Default: the first in `pipeline/presets.py`."""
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
    report: ReportSettings = Field(default_factory=ReportSettings)
    spark: SparkSettings = Field(default_factory=SparkSettings)
    mlflow: MlflowSettings = Field(default_factory=MlflowSettings)

    def public(self, *prefixes: str) -> dict[str, Any]:
        """The values that are safe to log, by dotted key: all, or those whose key starts with one of the prefixes.

        Spark properties are left out, since any of them may be a secret.
        """
        values = self.model_dump(mode="json", exclude={"spark": {"conf"}}) | {"input": self.input.public()}
        return {key: value for key, value in flatten(values) if key.startswith(prefixes or "")}

    def with_defaults(self, defaults: Mapping[str, object]) -> Settings:
        """A copy in which these values, given by dotted key, stand in for the settings that were left unset."""
        nested = _nest(defaults)
        if self.neutral.model_fields_set:  # Its settings exclude each other, so the user's replaces any default.
            nested.pop("neutral", None)
        return _fill_unset(self, nested)


def _fill_unset(section: AnySection, defaults: Mapping[str, Any]) -> AnySection:
    """A copy of the section in which the nested `defaults` replace the fields that were not set."""
    values = {name: getattr(section, name) for name in section.model_fields_set}
    for name, default in defaults.items():
        current = getattr(section, name)
        if isinstance(current, Section):
            values[name] = _fill_unset(current, default)
        else:
            values.setdefault(name, default)
    return type(section).model_validate(values)


def load_settings(
    config: str | None = None, assignments: Sequence[str] = (), flags: Mapping[str, object] | None = None
) -> Settings:
    """The settings that the user gave, checked, and without a preset's defaults.

    `config` is a YAML file, `assignments` are `key=value` texts, and `flags` are values by dotted key, of which the
    unset ones are None or empty.
    """
    given = _read_config(config) if config else {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes key=value, as in --set seed=1; got '{assignment}'.")
        given[key.strip()] = _parse_value(key.strip(), text)
    given |= {key: value for key, value in (flags or {}).items() if value not in (None, [], ())}

    for key in given:
        _check_key(key)
    try:
        return Settings.model_validate(_nest(given))
    except ValidationError as error:
        raise InputError(_describe_mistakes(error)) from None


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value in nested mappings, with its dotted key."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _nest(values: Mapping[str, Any]) -> dict[str, Any]:
    """From dotted keys to nested mappings. Only two dots divide, since a Spark property has dots of its own."""
    nested: dict[str, Any] = {}
    for key, value in values.items():
        *parents, last = key.split(".", 2)
        holder = nested
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[last] = value
    return nested


def _parse_value(key: str, text: str) -> object:
    """The value of one `--set`: a list of columns, None for `null`, or else the text itself.

    Text is left for pydantic to convert, so that a column named `007` or `no` survives.
    """
    is_bracketed = text.startswith("[") and text.endswith("]")
    if key in ("input.id_col", "input.keep") or (key == "input.text_col" and is_bracketed):
        return [name.strip() for name in text.strip("[]").split(",") if name.strip()]
    return None if text == "null" and not key.startswith(_OPEN_MAPS) else text


def _read_config(path: str) -> dict[str, Any]:
    """A YAML file's settings by dotted key. A section's heading with nothing under it sets nothing."""
    try:
        # BaseLoader keeps every value as text, so that a column named `007` or `no` survives.
        values = yaml.load(Path(path).expanduser().read_bytes(), yaml.BaseLoader) or {}
    except OSError as error:
        raise InputError(f"Cannot read the config file {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(f"{path} is not valid YAML" + (f" at line {mark.line + 1}." if mark else ".")) from None
    if not isinstance(values, Mapping):
        raise InputError(f"{path} must hold settings as `key: value` lines.")
    sections = _section_keys()
    return {key: None if value == "null" else value for key, value in flatten(values) if value or key not in sections}


def _known_keys(section: type[Section] = Settings, prefix: str = "") -> Iterator[str]:
    """The dotted key of every setting."""
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from _known_keys(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name


def _section_keys() -> set[str]:
    """The dotted key of every group of settings, such as `train` and `topics.llm`."""
    return {key.rpartition(".")[0] for key in _known_keys() if "." in key}


def _check_key(key: str) -> None:
    """Refuse a key that is no setting's, and suggest the nearest one."""
    known = list(_known_keys())
    if key in known or key.startswith(_OPEN_MAPS):
        return
    in_some_section = [each for each in known if each.endswith(f".{key}")]
    nearest = in_some_section or difflib.get_close_matches(key, known, n=1, cutoff=0)
    raise InputError(f"Unknown setting '{key}'. Did you mean '{nearest[0]}'?")


def _describe_mistakes(error: ValidationError) -> str:
    """Pydantic's complaints as one line for each setting or section."""
    keys = {*_known_keys(), *_section_keys()}
    problems: dict[str, list[str]] = {}
    for each in error.errors():
        path = [str(part) for part in each["loc"]]
        while len(path) > 1 and ".".join(path) not in keys:  # The path may go on to name one type of a union.
            path.pop()
        problems.setdefault(".".join(path), []).append(each["msg"])
    lines = [f"{key}: {', or '.join(messages)}." for key, messages in problems.items()]
    return "\n".join(lines).replace("Value error, ", "").replace("Input should", "should")
