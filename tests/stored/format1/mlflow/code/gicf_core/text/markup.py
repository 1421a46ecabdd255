"""HTML in reviews. Only known tags count, so that "I <3 it" and "< $5" stay text."""

import html
import re

_BLOCKS = "br|p|div|li|ul|ol|h[1-6]|hr|tr|td|th|table|tbody|thead|blockquote"
_INLINE = "a|b|i|u|em|strong|span|font|img|small|big|sub|sup|strike|center|code"
_ATTRIBUTES = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*"""
_TAG = re.compile(rf"</?(?:(?P<block>{_BLOCKS})|{_INLINE}){_ATTRIBUTES}\s*/?>", re.IGNORECASE)
# The semicolon is required: "R&D" and "?a=1&copy=2" hold no entity.
_ENTITY = re.compile(r"&(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_MAX_ESCAPES = 8


def mask_markup(text: str) -> str:
    """Text of the same length in which block tags are line breaks and inline tags are spaces."""
    if "<" in text:
        text = _TAG.sub(lambda tag: ("\n" if tag["block"] else " ") * len(tag[0]), text)
    if "&" in text:
        text = _ENTITY.sub(_mask_entity, text)
    return text


def _mask_entity(entity: re.Match[str]) -> str:
    character = html.unescape(entity[0])
    return character * len(entity[0]) if len(character) == 1 else entity[0]


def clean(text: str) -> str:
    """Remove tags, decode entities and fold white space."""
    if "<" in text:
        text = _TAG.sub(lambda tag: " " if tag["block"] else "", text)
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    # Every white-space character but the plain space is unprintable, so most text skips the fold.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def clean_fully(text: str) -> str:
    """Clean until nothing changes, so that a sentence scores the same whether it was cleaned before or not."""
    for _ in range(_MAX_ESCAPES):
        text, before = clean(text), text
        if text == before:
            break
    return text
