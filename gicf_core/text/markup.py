"""Markup in reviews. Only known tags count, so that "I <3 it" and "< $5" stay text."""

import html
import re
from html.entities import html5

_BLOCK_TAGS = "br|p|div|li|ul|ol|h[1-6]|hr|tr|td|th|table|tbody|thead|blockquote"
_INLINE_TAGS = "a|b|i|u|em|strong|span|font|img|small|big|sub|sup|strike|center|code"
_ATTRIBUTES = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*"""
# In these three patterns a tag that parts two words matches a named group, and an inline tag such as <b> does not.
_HTML = rf"</?(?:(?P<block>{_BLOCK_TAGS})|(?P<picture>img)|{_INLINE_TAGS}){_ATTRIBUTES}\s*/?>"
_BBCODE = r"\[/?(?:(?P<bbblock>h[1-6]|hr|o?list|quote|\*)|b|i|u|strike|spoiler|url|code|noparse)(?:=[^\]\s]{0,300})?\]"
_TRANSLATION_NOTICE = r"(?P<notice>(?-i:\((?:Translated by Google|Original)\)))"
# The semicolon is required: "R&D" and "?a=1&copy=2" hold no entity.
_ENTITY = re.compile(r"&(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_MAX_CLEANING_PASSES = 8
"""Bounds the work on text that was escaped again and again, as in "&amp;amp;lt;". Not tuned."""


class Markup:
    """Hides or removes HTML; and, if `informal`, also forum tags such as [b] and Google's translation notices."""

    def __init__(self, informal: bool) -> None:
        self._informal = informal
        patterns = [_HTML, _BBCODE, _TRANSLATION_NOTICE] if informal else [_HTML]
        self._tag = re.compile("|".join(patterns), re.IGNORECASE)

    def mask(self, text: str) -> str:
        """Return text of the same length in which block tags are line breaks and inline tags are spaces.

        An entity becomes its character, repeated. Offsets found in the result therefore hold for the original.
        """
        if self._may_have_tags(text):
            text = self._tag.sub(_mask_tag, text)
        return _ENTITY.sub(self._mask_entity, text) if "&" in text else text

    def clean(self, text: str) -> str:
        """Remove tags, decode entities and fold white space."""
        if self._may_have_tags(text):
            text = self._tag.sub(self._replace_tag, text)
        if "&" in text:
            text = _ENTITY.sub(self._decode_entity, text)
        # Every white-space character but the plain space is unprintable, so most text skips the fold.
        if text.isprintable() and "  " not in text:
            return text.strip()
        return " ".join(text.split())

    def clean_fully(self, text: str) -> str:
        """Clean until nothing changes, so that a sentence scores the same whether it was cleaned before or not."""
        for _ in range(_MAX_CLEANING_PASSES):
            cleaned = self.clean(text)
            if cleaned == text:
                break
            text = cleaned
        return text

    def _may_have_tags(self, text: str) -> bool:
        """Rule most texts out without a regular expression. "(T" and "(O" start the translation notices."""
        return "<" in text or (self._informal and ("[" in text or "(T" in text or "(O" in text))

    def _replace_tag(self, tag: re.Match[str]) -> str:
        """Return a space for a tag that parts two words, and nothing for one that may lie inside a word."""
        parts_words = _is_block(tag) or (self._informal and tag.lastgroup == "picture")
        return " " if parts_words else ""

    def _decode_entity(self, entity: re.Match[str]) -> str:
        """Return an entity's character. An unknown name stays, or "&notebook;" would be read as `&not` and more."""
        written = entity[0]
        is_unknown_name = not written.startswith("&#") and written.removeprefix("&") not in html5
        return written if self._informal and is_unknown_name else html.unescape(written)

    def _mask_entity(self, entity: re.Match[str]) -> str:
        """Return an entity's character, repeated to the entity's length."""
        decoded = self._decode_entity(entity)
        return decoded * len(entity[0]) if len(decoded) == 1 else entity[0]


def _mask_tag(tag: re.Match[str]) -> str:
    """Return as many line breaks, or for an inline tag spaces, as the tag has characters."""
    filler = "\n" if _is_block(tag) else " "
    return filler * len(tag[0])


def _is_block(tag: re.Match[str]) -> bool:
    """Whether the tag breaks the line, and so ends a sentence."""
    return tag.lastgroup not in (None, "picture")
