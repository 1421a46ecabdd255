"""Reading and writing topics.yaml, which people edit."""

from typing import Any

import yaml
from pydantic import ValidationError

from gicf_core.errors import InputError
from gicf_core.topics.catalogue import FORMAT_VERSION, Catalogue
from gicf_jobs.sources.small_tables import read_small_text

CATALOGUE_FILE = "topics.yaml"
_HEADING = """# Rename, delete or add topics. A new one needs only a name. To merge two, put their examples under one.
# Keep each id as it is, so that trends stay comparable. Words under `ignore`, such as brands, decide no topic.
"""


def read_catalogue(path: str) -> Catalogue:
    """Return the topics that a file holds, or raise an InputError that says where its mistake is."""
    try:
        # BaseLoader keeps every value as text, so that a topic named `no` or an id of `007` survives.
        written: Any = yaml.load(read_small_text(path), yaml.BaseLoader)
        if not isinstance(written, dict) or not isinstance(written.get("topics"), list):
            raise InputError(f"{path} must hold `topics:`, and under it a list such as `- name: login`.")
        if written.get("format_version", "1") != str(FORMAT_VERSION):
            raise InputError(f"{path} has format version {written['format_version']}. Upgrade gicf.")
        topics = [{"name": each} if isinstance(each, str) else each for each in written["topics"]]
        return Catalogue.model_validate({key: value for key, value in written.items() if value} | {"topics": topics})
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(f"{path} is not valid YAML" + (f" at line {mark.line + 1}." if mark else ".")) from None
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"])
        raise InputError(f"{path}: {place or 'topics'}: {first['msg'].removeprefix('Value error, ')}.") from None


def as_yaml(catalogue: Catalogue) -> bytes:
    """Return the content of a topics file that holds the catalogue."""
    listed = yaml.safe_dump(catalogue.model_dump(exclude_none=True), allow_unicode=True, sort_keys=False, width=1_000)
    return (_HEADING + listed).encode()
