"""The options that commands share."""

import inspect
import json
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Annotated, Any, get_type_hints

from typer import Option

from gicf_jobs.config import Settings, load_settings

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


def _one(flag: str, metavar: str, text: str) -> Any:
    return Annotated[str | None, Option(flag, metavar=metavar, help=text)]


def _many(flag: str, metavar: str, text: str) -> Any:
    return Annotated[list[str] | None, Option(flag, metavar=metavar, help=f"{text} Repeats.")]


_GENERAL = {
    "config": _one("--config", "FILE", "A YAML file of settings."),
    "assignments": _many("--set", "KEY=VALUE", "One setting."),
}
# Flags that stand for a setting, by its key.
_FLAGS = {
    "preset": _one("--preset", "NAME", "accurate (the default), fast or paper."),
    "spark.master": _one("--master", "URL", "The Spark master. Default: all local cores."),
    "input.text_col": _many("--text-col", "COLUMN", "The review's text. Default: detected."),
    "input.rating_col": _one("--rating-col", "COLUMN", "The rating. Default: detected."),
    "input.date_col": _one("--date-col", "COLUMN", "The review's date. Default: detected."),
    "input.id_col": _many("--id-col", "COLUMN", "The review's id. Default: detected."),
    "input.keep": _many("--keep", "COLUMN", "A column to copy to the output."),
    "input.updated_col": _one("--updated-col", "COLUMN", "When a row last changed; the newest version wins."),
}
_JSON = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")]


def changed_settings(given: Mapping[str, Any], changes: Mapping[str, str]) -> Settings:
    """The settings of a command line, from its parsed parameters, with some values replaced."""
    flags = {key: given.get(key.replace(".", "_")) for key in _FLAGS if key not in changes}
    assignments = [*(given["assignments"] or ()), *(f"{key}={value}" for key, value in changes.items())]
    return load_settings(given["config"], assignments, flags)


def shared_options(*extra: str) -> Callable[[Callable[..., Result]], Callable[..., None]]:
    """Give a command the shared options, in place of its first parameter, `settings`.

    `extra` adds the flags of "preset" or "input.updated_col". What the command returns is
    printed under `--json`; a command that prints for people takes `as_json` to know when not to.
    """
    keys = [key for key in _FLAGS if key in extra or key not in ("preset", "input.updated_col")]
    flags = {key.replace(".", "_"): key for key in keys}

    def decorate(command: Callable[..., Result]) -> Callable[..., None]:
        hints = get_type_hints(command, include_extras=True)
        own = list(inspect.signature(command).parameters.values())[1:]

        @wraps(command)
        def run(config: str | None, assignments: list[str] | None, as_json: bool, **given: Any) -> None:
            settings = load_settings(config, assignments or (), {key: given.pop(name) for name, key in flags.items()})
            result = command(settings, **given, **({"as_json": as_json} if "as_json" in hints else {}))
            if as_json:
                print(json.dumps(result))

        shared = {**{name: _FLAGS[key] for name, key in flags.items()}, **_GENERAL}
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters = [
            *(each.replace(annotation=hints[each.name], kind=keyword) for each in own if each.name != "as_json"),
            *(inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in shared.items()),
            inspect.Parameter("as_json", keyword, default=False, annotation=_JSON),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
