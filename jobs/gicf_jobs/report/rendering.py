"""The HTML file: a template, its style and its scripts in one piece, with the content as JSON."""

import base64
import hashlib
import re
from collections.abc import Mapping
from importlib import resources
from typing import Any

from jinja2 import Environment

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import identity
from gicf_jobs.base.storage import Location

FORMAT_VERSION = 1
REPORT_FILE = "report.html"
_SCRIPTS = ("elements.js", "content.js", "charts.js", "sections.js", "topics.js", "main.js")
_STAMP = re.compile(rb'<meta name="gicf-report" content="format (\d+), made from (\w+)">')
_STAMP_WITHIN_BYTES = 300


def _asset(name: str) -> str:
    return (resources.files("gicf_jobs.report") / "page" / name).read_text("utf-8")


def page_identity() -> str:
    return identity([_asset(name) for name in ("report.html", "style.css", *_SCRIPTS)])


def render(content: Mapping[str, Any], made_from: str) -> str:
    script, style = "\n".join(map(_asset, _SCRIPTS)), _asset("style.css")
    environment = Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":"), "sort_keys": True}
    return environment.from_string(_asset("report.html")).render(
        content=content,
        format_version=FORMAT_VERSION,
        made_from=made_from,
        script=script,
        style=style,
        # The browser runs nothing else and fetches nothing, whatever a review holds.
        policy=f"default-src 'none'; img-src data:; script-src {_allow(script)}; style-src {_allow(style)}",
    )


def _allow(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def read_stamp(file: Location) -> str | None:
    """What an earlier report was made from. Refuses anything else, so that it is not overwritten."""
    if file.is_folder():
        raise InputError(f"{file} is a folder; the report needs a file name, such as {file / 'report.html'}.")
    if not file.exists() or not file.info().size:
        return None
    with file.open() as stream:
        stamp = _STAMP.search(stream.read(_STAMP_WITHIN_BYTES))
    if not stamp:
        raise InputError(f"{file} is not a report that gicf wrote. Move it, or choose another place.")
    return stamp[2].decode() if int(stamp[1]) == FORMAT_VERSION else None
