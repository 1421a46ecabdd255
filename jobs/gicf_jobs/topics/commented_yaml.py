"""YAML that people write: every value is text, and a change to the document keeps its comments.

ruamel.yaml ties a comment to the value before it. The comment's text runs from the end of that value to the next one,
so its first line is the remark beside the value, and the others are the comment lines below.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.tokens import CommentToken

LINE_CHARS = 1_000
"""Wide enough that no example is folded."""
_LIST_SLOT = 0
_MAPPING_SLOT = 2
"""The library keeps four comments for each entry. These are the places of the one after its value."""


class _TextResolver(VersionedResolver):
    """Takes every value for text, so that a topic named `no` or an id of `007` survives."""

    @property
    def versioned_resolver(self) -> dict[str, Any]:
        return {}


def parse(text: str) -> Any:
    """Return the document, as mappings and lists that remember their comments, order and quotes."""
    return _round_trip().load(text)


def dump(document: CommentedMap) -> bytes:
    """Return the text of a document that `parse` gave, in UTF-8."""
    content = io.BytesIO()
    _round_trip().dump(document, content)
    return content.getvalue()


def plain_yaml(value: object) -> str:
    """Return YAML that quotes texts such as "no" and "007", which other programs would not take for text."""
    return yaml.safe_dump(value, allow_unicode=True, sort_keys=False, width=LINE_CHARS)


def as_node(value: object) -> Any:
    """Return a plain value in the form in which a parsed document holds it."""
    return parse(plain_yaml([value]))[0]


def wrap_in_mapping(entries: CommentedSeq, index: int, key: str) -> None:
    """Turn the entry `- TEXT` of a list into `- KEY: TEXT`, with the same comment."""
    mapping = CommentedMap({key: entries[index]})
    comments = _comments_of(entries, index)
    _comments_of(mapping, key)[_MAPPING_SLOT] = comments[_LIST_SLOT]
    comments[_LIST_SLOT] = None
    entries[index] = mapping


@contextmanager
def keeping_comments_below(node: CommentedMap | CommentedSeq) -> Iterator[None]:
    """Let entries be added to a node above the comment lines that follow it, which belong to what comes next."""
    comments, slot = _last_comments(node)
    lines_below = ""
    if comments[slot]:
        beside, _, lines_below = comments[slot].value.partition("\n")
        comments[slot].value = beside + "\n"
        if not beside:
            comments[slot] = None
    yield
    if lines_below:
        comments, slot = _last_comments(node)
        if comments[slot]:
            comments[slot].value += lines_below
        else:
            comments[slot] = CommentToken("\n" + lines_below, CommentMark(0))


def _last_comments(node: CommentedMap | CommentedSeq) -> tuple[list[Any], int]:
    """Return the comments of the entry on the node's last line, and the place among them of the one that follows it."""
    is_mapping = isinstance(node, CommentedMap)
    key = list(node)[-1] if is_mapping else len(node) - 1
    last = node[key]
    if isinstance(last, CommentedMap | CommentedSeq) and last and not last.fa.flow_style():
        return _last_comments(last)
    return _comments_of(node, key), _MAPPING_SLOT if is_mapping else _LIST_SLOT


def _comments_of(node: CommentedMap | CommentedSeq, key: object) -> list[Any]:
    comments: list[Any] = node.ca.items.setdefault(key, [None] * 4)
    return comments


def _round_trip() -> YAML:
    round_trip = YAML()
    round_trip.Resolver = _TextResolver
    round_trip.preserve_quotes = True
    round_trip.width = LINE_CHARS
    return round_trip
