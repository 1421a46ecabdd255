"""The HTML file: a template, its style and its scripts in one piece, with the content inside."""

import base64
import hashlib
import json
import re
from importlib import resources
from typing import Any

from jinja2 import Environment

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import identity
from gicf_jobs.base.storage import Location
from gicf_jobs.report.content import PageContent
from gicf_jobs.report.linking import link
from gicf_jobs.report.packing import as_json, as_leb128, compressed, pack_texts

FORMAT_VERSION = 1
REPORT_FILE = "report.html"
_STAMP = re.compile(rb'<meta name="gicf-report" content="format (\d+), made from (\w+)">')
_STAMP_WITHIN_BYTES = 300
_CONTENT = re.compile(rb'<script id="content" type="application/json">(.*?)</script>', re.DOTALL)


def _asset(name: str) -> str:
    return (resources.files("gicf_jobs.report") / "page" / name).read_text("utf-8")


def _script() -> str:
    return _asset("vendor/libraries.js") + link("main.js", _asset)


def page_identity() -> str:
    """Return a hash of the template, style and scripts, so that a change to them makes reports again."""
    return identity([_asset("report.html"), _asset("style.css"), _script()])


def render(content: PageContent, made_from: str) -> str:
    """Return the page that shows this content. `made_from` is what `read_stamp` will say of it."""
    script = _script()
    style = _asset("style.css")
    texts = pack_texts(content.reviews.texts)
    columns = {"vocabulary": texts.vocabulary, "lengths": texts.lengths, "others": content.other_reviews}
    environment = Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":"), "sort_keys": True}
    return environment.from_string(_asset("report.html")).render(
        content=content.about,
        columns=compressed(as_json(content.reviews.columns | columns)),
        clauses=compressed(as_leb128(content.reviews.clause_numbers)),
        words=compressed(texts.numbers),
        format_version=FORMAT_VERSION,
        made_from=made_from,
        script=script,
        style=style,
        licences=_asset("vendor/LICENSES.txt"),
        # The browser runs nothing else and fetches nothing, whatever a review holds.
        policy=f"default-src 'none'; img-src data:; script-src {_allow(script)}; style-src {_allow(style)}",
    )


def _allow(source: str) -> str:
    """Return the entry of a content security policy that allows exactly this inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def read_content(page: bytes) -> dict[str, Any]:
    """Return the plain part of the content that `render` put in a page."""
    found = _CONTENT.search(page)
    assert found
    content: dict[str, Any] = json.loads(found[1])
    return content


def read_stamp(file: Location) -> str | None:
    """Return what the report in that file was made from, if any. Any other file is refused, lest it be replaced."""
    if file.is_folder():
        raise InputError(f"{file} is a folder; the report needs a file name, such as {file / 'report.html'}.")
    if not file.exists() or not file.info().size:
        return None
    with file.open() as stream:
        stamp = _STAMP.search(stream.read(_STAMP_WITHIN_BYTES))
    if not stamp:
        raise InputError(f"{file} is not a report that gicf wrote. Move it, or choose another place.")
    version, made_from = stamp.groups()
    return made_from.decode() if int(version) == FORMAT_VERSION else None
