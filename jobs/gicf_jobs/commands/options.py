"""The options that commands share."""

import inspect
import json
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Annotated, Any, get_type_hints

from typer import Option

from gicf_jobs.config import Settings, load_settings
from gicf_jobs.pipeline.presets import apply_preset, describe_presets

Input = Annotated[str, Option("--input", metavar="SRC", help="The reviews: a file, folder, glob or table.")]
Model = Annotated[str, Option(metavar="M", help="A model folder, or an MLflow URI (runs:/..., models:/name@alias).")]
Workdir = Annotated[str, Option(metavar="DIR", help="Where the jobs keep their outputs.")]
TestInput = Annotated[str | None, Option(metavar="SRC", help="Rated reviews to measure the model on.")]
By = Annotated[str | None, Option(metavar="COLUMN", help="The column to group by, such as the product.")]
Reviews = Annotated[str | None, Option(metavar="SRC", help="Rated reviews to measure on.")]

TopicsFile = Annotated[str | None, Option("--topics", metavar="FILE", help="A topics.yaml, whose topics are used.")]
LabelsFile = Annotated[
    str | None, Option("--labels", metavar="FILE", help="Reviews' ids with their problems, such as to_label.csv.")
]
UnitName = Annotated[str, Option("--unit", metavar="UNIT", help="sentence, clause or review: what a row is.")]

Result = Mapping[str, Any] | None
"""What a command returns, and `--json` prints."""


def _one(flag: str, metavar: str, text: str) -> Any:
    """The annotation of an optional flag that takes one value."""
    return Annotated[str | None, Option(flag, metavar=metavar, help=text)]


def _many(flag: str, metavar: str, text: str) -> Any:
    """The annotation of an optional flag that may be given several times."""
    return Annotated[list[str] | None, Option(flag, metavar=metavar, help=f"{text} Repeats.")]


_GENERAL = {
    "config": _one("--config", "FILE", "A YAML file of settings."),
    "assignments": _many("--set", "KEY=VALUE", "One setting."),
}
# Flags that stand for a setting, by its key.
_FLAGS = {
    "preset": _one("--preset", "NAME", f"{describe_presets()}."),
    "spark.master": _one("--master", "URL", "The Spark master. Default: all local cores."),
    "input.text_col": _many("--text-col", "COLUMN", "The review's text. Default: detected."),
    "input.rating_col": _one("--rating-col", "COLUMN", "The rating. Default: detected."),
    "input.date_col": _one("--date-col", "COLUMN", "The review's date. Default: detected."),
    "input.id_col": _many("--id-col", "COLUMN", "The review's id. Default: detected."),
    "input.keep": _many("--keep", "COLUMN", "A column to copy to the output."),
    "input.updated_col": _one("--updated-col", "COLUMN", "When a row last changed; the newest version wins."),
}
_ONLY_ON_REQUEST = ("preset", "input.updated_col")
"""The flags that only some commands have."""
_JSON = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")]


def _parameter_name(key: str) -> str:
    """The Python parameter that holds the flag for this setting."""
    return key.replace(".", "_")


def changed_settings(given: Mapping[str, Any], changes: Mapping[str, str]) -> Settings:
    """The settings of a command line, from its parsed parameters, with some values replaced. Sweeps use it."""
    flags = {key: given.get(_parameter_name(key)) for key in _FLAGS if key not in changes}
    assignments = list(given["assignments"] or ())
    assignments += [f"{key}={value}" for key, value in changes.items()]
    return apply_preset(load_settings(given["config"], assignments, flags))


def shared_options(*extra: str) -> Callable[[Callable[..., Result]], Callable[..., None]]:
    """A decorator that gives a command the shared options, and passes them on as its first parameter, `settings`.

    `extra` adds the flags of "preset" or "input.updated_col". What the command returns is printed under `--json`; a
    command that prints for people takes `as_json` to know when not to.
    """
    keys = [key for key in _FLAGS if key in extra or key not in _ONLY_ON_REQUEST]

    def decorate(command: Callable[..., Result]) -> Callable[..., None]:
        takes_as_json = "as_json" in inspect.signature(command).parameters

        @wraps(command)
        def run(config: str | None, assignments: list[str] | None, as_json: bool, **given: Any) -> None:
            flags = {key: given.pop(_parameter_name(key)) for key in keys}
            settings = apply_preset(load_settings(config, assignments or (), flags))
            if takes_as_json:
                given["as_json"] = as_json
            result = command(settings, **given)
            if as_json:
                print(json.dumps(result))

        # Typer makes a command's options from its signature and annotations.
        parameters = _own_parameters(command) + _shared_parameters(keys)
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _own_parameters(command: Callable[..., Result]) -> list[inspect.Parameter]:
    """The parameters that a command declares, without `settings` and `as_json`, which no option of its own fills."""
    hints = get_type_hints(command, include_extras=True)
    _settings, *others = inspect.signature(command).parameters.values()
    return [
        each.replace(annotation=hints[each.name], kind=inspect.Parameter.KEYWORD_ONLY)
        for each in others
        if each.name != "as_json"
    ]


def _shared_parameters(keys: list[str]) -> list[inspect.Parameter]:
    """The parameters for these settings' flags, and for `--config`, `--set` and `--json`."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    annotations = {_parameter_name(key): _FLAGS[key] for key in keys} | _GENERAL
    parameters = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in annotations.items()]
    return [*parameters, inspect.Parameter("as_json", keyword, default=False, annotation=_JSON)]
