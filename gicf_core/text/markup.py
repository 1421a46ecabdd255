"""Markup in reviews. Only known tags count, so that "I <3 it" and "< $5" stay text."""

import html
import re
from html.entities import html5

_BLOCKS = "br|p|div|li|ul|ol|h[1-6]|hr|tr|td|th|table|tbody|thead|blockquote"
_INLINE = "a|b|i|u|em|strong|span|font|img|small|big|sub|sup|strike|center|code"
_ATTRIBUTES = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*"""
_HTML = rf"</?(?:(?P<block>{_BLOCKS})|(?P<picture>img)|{_INLINE}){_ATTRIBUTES}\s*/?>"
_BBCODE = r"\[/?(?:(?P<bbblock>h[1-6]|hr|o?list|quote|\*)|b|i|u|strike|spoiler|url|code|noparse)(?:=[^\]\s]{0,300})?\]"
_TRANSLATION = r"(?P<notice>(?-i:\((?:Translated by Google|Original)\)))"
# The semicolon is required: "R&D" and "?a=1&copy=2" hold no entity.
_ENTITY = re.compile(r"&(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_MAX_ESCAPES = 8


class Markup:
    """HTML; and, if `informal`, forum tags such as [b] and Google's translation notices."""

    def __init__(self, informal: bool) -> None:
        self._informal = informal
        self._tag = re.compile("|".join([_HTML, _BBCODE, _TRANSLATION] if informal else [_HTML]), re.IGNORECASE)

    def mask(self, text: str) -> str:
        """Text of the same length in which block tags are line breaks and inline tags are spaces."""
        if self._may_have_tags(text):
            text = self._tag.sub(lambda tag: ("\n" if _is_block(tag) else " ") * len(tag[0]), text)
        return _ENTITY.sub(self._mask_entity, text) if "&" in text else text

    def clean(self, text: str) -> str:
        """Remove tags, decode entities and fold white space."""
        if self._may_have_tags(text):
            text = self._tag.sub(
                lambda tag: " " * (tag.lastgroup is not None if self._informal else _is_block(tag)), text
            )
        if "&" in text:
            text = _ENTITY.sub(self._decode, text)
        # Every white-space character but the plain space is unprintable, so most text skips the fold.
        return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())

    def clean_fully(self, text: str) -> str:
        """Clean until nothing changes, so that a sentence scores the same whether it was cleaned before or not."""
        for _ in range(_MAX_ESCAPES):
            text, before = self.clean(text), text
            if text == before:
                break
        return text

    def _may_have_tags(self, text: str) -> bool:
        return "<" in text or (self._informal and ("[" in text or "(T" in text or "(O" in text))

    def _decode(self, entity: re.Match[str]) -> str:
        """Browsers would read the start of "&notebook;" as the entity `&not`."""
        is_unknown = self._informal and entity[0][1] != "#" and entity[0][1:] not in html5
        return entity[0] if is_unknown else html.unescape(entity[0])

    def _mask_entity(self, entity: re.Match[str]) -> str:
        character = self._decode(entity)
        return character * len(entity[0]) if len(character) == 1 else entity[0]


def _is_block(tag: re.Match[str]) -> bool:
    return tag.lastgroup not in (None, "picture")
