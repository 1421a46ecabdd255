"""A transformer's tokenizer, with its prefix and its window."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise

from tokenizers import Tokenizer

from gicf_core.encoders import Files, read_config
from gicf_core.encoders.hashtags import HASHTAG, split_hashtag

TOKENIZER_FILE = "tokenizer.json"
MULTILINGUAL_PIECES = 100_000
"""A tokenizer this large is taken to serve many languages. A round number; not tuned."""
REMEMBERED_HASHTAGS = 10_000

_EMOJI = re.compile("[\u2600-\u27bf\u2b50\U0001f300-\U0001f3fa\U0001f400-\U0001faff]")
# Their Unicode names, "pouting face" and "heavy black heart", say something else.
_PLAINER_NAMES = {"😡": "angry, hate it", "❤": "love"}


@lru_cache(maxsize=2)  # A multilingual one takes a second to load, and serves both sentiment and topics.
def _load_tokenizer(content: bytes) -> Tokenizer:
    tokenizer = Tokenizer.from_str(content.decode())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a review is only text.
    return tokenizer


class Wordpieces:
    """Turns sentences into the token ids that a stored transformer reads."""

    def __init__(self, files: Files) -> None:
        config = read_config(files)
        self._prefix = config["prefix"]
        self._window = config["window"]
        self._tokenizer = _load_tokenizer(files[TOKENIZER_FILE])
        # How many ids come before a sentence's own, as special tokens and the prefix, and how many after.
        special = self._tokenizer.encode("a").special_tokens_mask
        self._lead = special.index(0) + len(self._bare(self._prefix.strip()))
        self._tail = special[::-1].index(0)
        self._readable = cache(self._name_if_unknown)
        self._splits_hashtags = config.get("splits_hashtags", False)
        self._hashtag_words = lru_cache(REMEMBERED_HASHTAGS)(lambda letters: split_hashtag(letters, self._bare))

    def windows(self, sentences: Sequence[str]) -> list[list[list[int]]]:
        """Each sentence's ids, cut where needed into windows that all carry the prefix."""
        if self._splits_hashtags:
            sentences = [HASHTAG.sub(self._readable_hashtag, sentence) for sentence in sentences]
        texts = [self._prefix + _EMOJI.sub(self._readable_emoji, sentence) for sentence in sentences]
        # A tokenizer that adds no special tokens gives nothing for an empty sentence.
        return [self._cut(encoding.ids or [0]) for encoding in self._tokenizer.encode_batch_fast(texts)]

    def _cut(self, ids: list[int]) -> list[list[int]]:
        """Cut a sentence's ids into the fewest windows that fit, of nearly equal length, each with lead and tail."""
        if len(ids) <= self._window:
            return [ids]
        end = len(ids) - self._tail
        lead = ids[: self._lead]
        body = ids[self._lead : end]
        tail = ids[end:]
        count = math.ceil(len(body) / (self._window - len(lead) - len(tail)))
        cuts = [len(body) * part // count for part in range(count + 1)]
        return [lead + body[start:stop] + tail for start, stop in pairwise(cuts)]

    def _bare(self, text: str) -> list[int]:
        """The ids of a text, with no special tokens."""
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _readable_hashtag(self, found: re.Match[str]) -> str:
        return f"#{self._hashtag_words(found[1])}"

    def _readable_emoji(self, found: re.Match[str]) -> str:
        return self._readable(found[0])

    def _name_if_unknown(self, emoji: str) -> str:
        """The emoji, or its Unicode name if the tokenizer would see only an unknown token."""
        if emoji in self._tokenizer.decode(self._bare(emoji)):
            return emoji
        name = _PLAINER_NAMES.get(emoji) or unicodedata.name(emoji, "").lower().removesuffix(" sign")
        return f" {name} "

    def whole_words(self) -> list[str]:
        """The words that are a single piece, in the tokenizer's order, which roughly follows frequency."""
        pieces = self._tokenizer.get_vocab()
        # Tokenizers mark the start of a word with "▁" or "Ġ".
        words = dict.fromkeys(piece.lstrip("▁Ġ").lower() for piece in sorted(pieces, key=pieces.__getitem__))
        return [word for word in words if len(word) > 2 and word.isalpha() and len(self._bare(word)) == 1]

    @property
    def is_multilingual(self) -> bool:
        """Whether the tokenizer seems to serve many languages, judged by its size."""
        return bool(self._tokenizer.get_vocab_size() >= MULTILINGUAL_PIECES)
