"""Reading and writing topics.yaml. People edit it, so gicf changes only what it must and keeps their comments."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import safetensors
from pydantic import ValidationError
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError

from gicf_core.errors import InputError
from gicf_core.topics.catalogue import FORMAT_VERSION, Catalogue
from gicf_jobs.base.outputs import identity
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.small_tables import read_small_text
from gicf_jobs.topics.commented_yaml import as_node, dump, keeping_comments_below, parse, plain_yaml, wrap_in_mapping

CATALOGUE_FILE = "topics.yaml"
WEIGHTS_FILE = "topics.safetensors"
"""What labels taught. A topics file names it under `learned`, and it lies beside that file."""
_HEADING = """# Rename, delete or add topics. A new one needs only a name. To merge, list one under another's `merged`.
# A topic may also have a `description`, a `theme` and `counter_examples`. Your comments are kept.
# Keep each id as it is, so that trends stay comparable. Words under `ignore`, such as brands, decide no topic.
"""
CORRECTED_MARK = "# Corrected in the report, from the topics file "
"""The report's page starts a file that it saves with this, and the `content_identity` of the file that it changed."""


@dataclass(frozen=True)
class TopicsFile:
    """A topics file's text, and the catalogue that it holds."""

    text: str
    catalogue: Catalogue

    @classmethod
    def read(cls, path: str) -> Self:
        """Read the file, or raise an InputError that says where its mistake is."""
        text = read_small_text(path)
        return cls(text, _validated(_parsed(text, path), path))

    @property
    def identity(self) -> str:
        """A hash of the text and the learned weights."""
        return identity([self.text, (self.catalogue.learned or b"").hex()])

    def updated(self, catalogue: Catalogue) -> bytes:
        """Return this file changed to hold `catalogue`, which has this file's topics first and may add others."""
        document = parse(self.text)
        old = _as_values(self.catalogue)
        if "learned" in old:
            old["learned"] = document["learned"]  # A copy of the file may have given the weights another name.
        new = _as_values(catalogue)
        if new == old:
            return self.text.encode()
        if document.fa.flow_style():  # It is JSON, which has no comments to keep.
            return as_yaml(catalogue)
        _update_topics(document["topics"], old.pop("topics"), new.pop("topics"))
        _update_mapping(document, old, new)
        return dump(document)


def corrected_from(text: str) -> str | None:
    """Return the identity of the file of which this one is the report's correction, or None if it is no such file."""
    found = re.match(rf"{CORRECTED_MARK}(\w+)", text)
    return found[1] if found else None


def read_catalogue(path: str) -> Catalogue:
    """Return the topics that a file holds, or raise an InputError that says where its mistake is."""
    return TopicsFile.read(path).catalogue


def as_yaml(catalogue: Catalogue) -> bytes:
    """Return the content of a new topics file that holds the catalogue."""
    return (_HEADING + plain_yaml(_as_values(catalogue))).encode()


def without_quotes(path: str, is_erased: Callable[[str], bool]) -> bytes | None:
    """Return the file without the examples and descriptions that `is_erased` picks, or None if it has none such."""
    document = _parsed(read_small_text(path), path)
    before = dump(document)
    _erase_from_topics(document["topics"], is_erased)
    if "no_topic" in document:
        _erase(document, "no_topic", is_erased)
    after = dump(document)
    return after if after != before else None


def _erase_from_topics(topics: Iterable[Any], is_erased: Callable[[str], bool]) -> None:
    """Erase from each topic, and from those that were merged into it."""
    for topic in topics:
        if isinstance(topic, CommentedMap):
            for key in {"description", "examples", "counter_examples", "always"} & topic.keys():
                _erase(topic, key, is_erased)
            _erase_from_topics(topic.get("merged", []), is_erased)


def _erase(parent: Any, key: str | int, is_erased: Callable[[str], bool]) -> None:
    """Erase from `parent[key]`, which is a text or a list of texts or of lists.

    A text is blanked. The blanks of a list are then removed, except those to which the library has tied a comment.
    """
    value = parent[key]
    if isinstance(value, str) and is_erased(value):
        parent[key] = ""
    elif isinstance(value, CommentedSeq):
        for index in reversed(range(len(value))):
            _erase(value, index, is_erased)
            if value[index] == "" and index not in value.ca.items:
                del value[index]


def _parsed(text: str, path: str) -> CommentedMap:
    try:
        document = parse(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise InputError(f"{path} is not valid YAML" + (f" at line {mark.line + 1}." if mark else ".")) from None
    if not isinstance(document, CommentedMap) or not isinstance(document.get("topics"), list):
        raise InputError(f"{path} must hold `topics:`, and under it a list such as `- name: login`.")
    return document


def _validated(document: CommentedMap, path: str) -> Catalogue:
    if document.get("format_version", "1") != str(FORMAT_VERSION):
        raise InputError(f"{path} has format version {document['format_version']}. Upgrade gicf.")
    values = _without_blanks(document)
    values["topics"] = [{"name": topic} if isinstance(topic, str) else topic for topic in values["topics"]]
    if "learned" in values:
        values["learned"] = _read_weights(path, str(values["learned"]))
    try:
        return Catalogue.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"])
        raise InputError(f"{path}: {place or 'topics'}: {first['msg'].removeprefix('Value error, ')}.") from None


def _read_weights(path: str, name: str) -> bytes:
    """Return the content of the weights file of that name, which lies beside the topics file at `path`."""
    file = Location.parse(path).parent / name
    if not file.exists() or file.is_folder():
        raise InputError(
            f"{path} needs {name} beside it, which holds what labels taught. Copy it there, or delete `learned:`."
        )
    content = file.read_bytes()
    try:
        safetensors.deserialize(content)
    except safetensors.SafetensorError:
        raise InputError(f"{file} is damaged. Delete `learned:` from {path}, and give the labels again.") from None
    return content


def _without_blanks(value: Any) -> Any:
    """Return a parsed value as plain dicts, lists and strings. A blank, such as a bare `examples:`, is left out."""
    if isinstance(value, dict):
        return {str(key): _without_blanks(each) for key, each in value.items() if each != ""}
    if isinstance(value, list):
        return [_without_blanks(each) for each in value if each != ""]
    return str(value)


def _as_values(catalogue: Catalogue) -> dict[str, Any]:
    """Return what a file says of the catalogue. Fields that are empty are left out."""
    values = {"format_version": FORMAT_VERSION, **catalogue.model_dump(exclude_defaults=True)}
    if catalogue.learned:
        values["learned"] = WEIGHTS_FILE
    return values


def _update_topics(written: CommentedSeq, old: list[dict[str, Any]], new: list[dict[str, Any]]) -> None:
    """Change the written list, which holds the `old` topics, so that it holds the `new` ones."""
    written.fa.set_block_style()
    places = [place for place, topic in enumerate(written) if topic != ""]
    for place, old_topic, new_topic in zip(places, old, new, strict=False):
        if new_topic != old_topic:
            if isinstance(written[place], str):
                wrap_in_mapping(written, place, "name")
            _update_mapping(written[place], old_topic, new_topic)
    for topic in new[len(old) :]:
        with keeping_comments_below(written):
            written.append(as_node(topic))


def _update_mapping(written: CommentedMap, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """Change the written mapping, which holds the `old` values, so that it holds the `new` ones."""
    for key in old.keys() - new.keys():
        del written[key]
    for key, value in new.items():
        earlier = old.get(key)
        if value == earlier:
            continue
        if isinstance(written.get(key), CommentedSeq) and earlier and value[: len(earlier)] == earlier:
            written[key].extend(as_node(value[len(earlier) :]))  # The comments among its entries stay.
        else:
            with keeping_comments_below(written):
                written[key] = as_node(value)
