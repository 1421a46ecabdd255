"""From sentences to token ids."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from gicf_core.arrays import Ints
from gicf_core.text.tokens import UNKNOWN, Memo, Style, chunk_tokens

UNKNOWN_ID = 0
# The lengths that guessing works with. No record says that they were tuned.
MIN_GUESS_CHARS = 4
MAX_GUESS_CHARS = 24
MIN_JOINED_WORD_CHARS = 3
STEM_CHARS = (9, 7, 5)
"""Two words have the same stem if they share this many first letters. The longest match wins."""

# Ids are cached as packed bytes, because joining bytes is much quicker than joining lists.
_ID_BYTES = 4
_ID_TYPE = "<i4"


class Vocabulary:
    """Gives each token an id: its place among the words, which are listed most frequent first after UNKNOWN.

    In the `literal` style an unknown word borrows from known ones: a word one typo away,
    two words run together, or a word with the same stem.
    """

    def __init__(self, words: Sequence[str], style: Style) -> None:
        self.words = [UNKNOWN] + [word for word in words if word != UNKNOWN]
        self.style = style
        self._ids = {word: index for index, word in enumerate(self.words)}
        self._packed_by_chunk = Memo(self._pack_chunk)
        self._packed_by_token = Memo(self._pack_token)

    def __len__(self) -> int:
        return len(self.words)

    def __reduce__(self) -> tuple[type[Vocabulary], tuple[list[str], Style]]:
        """Pickle only the words and the style, and leave the caches behind."""
        return Vocabulary, (self.words, self.style)

    def encode(self, sentences: Sequence[str]) -> tuple[Ints, Ints]:
        """Return the token ids of all the sentences end to end, and how many each sentence has."""
        return _look_up(sentences, self._packed_by_chunk.__getitem__)

    def encode_tokenised(self, sentences: Sequence[str]) -> tuple[Ints, Ints]:
        """Do as `encode` does, for sentences that are already tokens joined by spaces."""
        return _look_up(sentences, self._packed_by_token.__getitem__)

    def encode_chunks(self, chunks: Sequence[str]) -> tuple[Ints, Ints]:
        """Do as `encode` does, without caching the chunks, for a caller that remembers the answers itself."""
        return _look_up(chunks, self._pack_chunk)

    def _pack_chunk(self, chunk: str) -> bytes:
        """Return the packed ids of the tokens of some text that holds no white space."""
        return b"".join(map(self._packed_by_token.__getitem__, chunk_tokens(chunk, self.style)))

    def _pack_token(self, token: str) -> bytes:
        """Return a token's id as bytes; two ids if it is taken for two words run together."""
        ids = [self._ids[token]] if token in self._ids else self._guess_ids(token)
        return b"".join(index.to_bytes(_ID_BYTES, "little") for index in ids)

    def _guess_ids(self, token: str) -> list[int]:
        """Return the ids to read an unknown token as: a word one typo away, two words, a stem's word, or UNKNOWN."""
        if self.style == "paper" or not token.isalpha() or not MIN_GUESS_CHARS <= len(token) <= MAX_GUESS_CHARS:
            return [UNKNOWN_ID]
        one_typo_away = [self._id_by_typo_form[form] for form in _typo_forms(token) if form in self._id_by_typo_form]
        if one_typo_away:
            return [min(one_typo_away)]  # The most frequent.
        for cut in range(len(token) - MIN_JOINED_WORD_CHARS, MIN_JOINED_WORD_CHARS - 1, -1):
            if token[:cut] in self._ids and token[cut:] in self._ids:
                return [self._ids[token[:cut]], self._ids[token[cut:]]]
        for size in STEM_CHARS:
            if token[:size] in self._id_by_stem:
                return [self._id_by_stem[token[:size]]]
        return [UNKNOWN_ID]

    @cached_property
    def _id_by_typo_form(self) -> dict[str, int]:
        """For each form that `_typo_forms` gives, the id of the most frequent word that has it."""
        return {form: index for index, word in self._guessable_rarest_first() for form in _typo_forms(word)}

    @cached_property
    def _id_by_stem(self) -> dict[str, int]:
        """For each stem, the id of the most frequent word that starts with it."""
        return {word[:size]: index for index, word in self._guessable_rarest_first() for size in STEM_CHARS}

    def _guessable_rarest_first(self) -> list[tuple[int, str]]:
        """Return the ids and words that a guess may give. In a dict built in this order, the most frequent wins."""
        known = list(enumerate(self.words))[UNKNOWN_ID + 1 :]
        return [(index, word) for index, word in reversed(known) if len(word) >= MIN_GUESS_CHARS and word.isalpha()]


def _typo_forms(word: str) -> list[str]:
    """Return the word, and the word without each of its letters but the first.

    Two words that share a form differ by one letter added, lost, changed or moved.
    """
    return [word] + [word[:cut] + word[cut + 1 :] for cut in range(1, len(word))]


def _look_up(sentences: Sequence[str], packed_ids: Callable[[str], bytes]) -> tuple[Ints, Ints]:
    """Apply `packed_ids` to each chunk between spaces. Return all the ids end to end, and each sentence's count."""
    packed = [b"".join(map(packed_ids, sentence.split())) for sentence in sentences]
    sizes = np.fromiter(map(len, packed), dtype=np.int64, count=len(packed)) // _ID_BYTES
    return np.frombuffer(bytearray().join(packed), dtype=_ID_TYPE), sizes
