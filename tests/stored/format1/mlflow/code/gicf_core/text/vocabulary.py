"""From sentences to token ids."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from gicf_core.arrays import Ints
from gicf_core.text.tokens import UNKNOWN, Memo, Style, chunk_tokens

MIN_GUESS_CHARS = 4
MAX_GUESS_CHARS = 24
STEM_CHARS = (9, 7, 5)


class Vocabulary:
    """Words, most frequent first; id 0 is UNKNOWN.

    In the `literal` style an unknown word borrows from known ones: a word one typo away,
    two words run together, or a word with the same stem.
    """

    def __init__(self, words: Sequence[str], style: Style) -> None:
        self.words = [UNKNOWN, *(word for word in words if word != UNKNOWN)]
        self.style = style
        self._ids = {word: index for index, word in enumerate(self.words)}
        self._by_chunk = Memo(self._pack_chunk)
        self._by_token = Memo(self._pack_token)

    def __len__(self) -> int:
        return len(self.words)

    def __reduce__(self) -> tuple[type[Vocabulary], tuple[list[str], Style]]:
        return Vocabulary, (self.words, self.style)

    def encode(self, sentences: Sequence[str]) -> tuple[Ints, Ints]:
        """All token ids end to end, and each sentence's count."""
        return _look_up(sentences, self._by_chunk.__getitem__)

    def encode_tokenised(self, sentences: Sequence[str]) -> tuple[Ints, Ints]:
        """As `encode`, for sentences that are already tokens joined by spaces."""
        return _look_up(sentences, self._by_token.__getitem__)

    def encode_chunks(self, chunks: Sequence[str]) -> tuple[Ints, Ints]:
        """As `encode`, for a caller that remembers the answers itself."""
        return _look_up(chunks, self._pack_chunk)

    def _pack_chunk(self, chunk: str) -> bytes:
        return b"".join(map(self._by_token.__getitem__, chunk_tokens(chunk, self.style)))

    def _pack_token(self, token: str) -> bytes:
        ids = [self._ids[token]] if token in self._ids else self._guess(token)
        return b"".join(index.to_bytes(4, "little") for index in ids)

    def _guess(self, token: str) -> list[int]:
        if self.style == "paper" or not token.isalpha() or not MIN_GUESS_CHARS <= len(token) <= MAX_GUESS_CHARS:
            return [0]
        if near := [self._near[form] for form in _forms(token) if form in self._near]:
            return [min(near)]
        for cut in range(len(token) - 3, 2, -1):
            if token[:cut] in self._ids and token[cut:] in self._ids:
                return [self._ids[token[:cut]], self._ids[token[cut:]]]
        return [next((self._stems[token[:size]] for size in STEM_CHARS if token[:size] in self._stems), 0)]

    # In both tables the most frequent word is written last, and so wins.
    @cached_property
    def _near(self) -> dict[str, int]:
        return {form: index for index, word in self._guessable() for form in _forms(word)}

    @cached_property
    def _stems(self) -> dict[str, int]:
        return {word[:size]: index for index, word in self._guessable() for size in STEM_CHARS}

    def _guessable(self) -> list[tuple[int, str]]:
        numbered = list(enumerate(self.words))[:0:-1]
        return [(index, word) for index, word in numbered if len(word) >= MIN_GUESS_CHARS and word.isalpha()]


def _forms(word: str) -> list[str]:
    """Two words that share a form differ by one letter added, lost, changed or moved."""
    return [word, *(word[:cut] + word[cut + 1 :] for cut in range(1, len(word)))]


def _look_up(sentences: Sequence[str], packed_ids: Callable[[str], bytes]) -> tuple[Ints, Ints]:
    packed = [b"".join(map(packed_ids, sentence.split())) for sentence in sentences]
    sizes = np.fromiter(map(len, packed), dtype=np.int64, count=len(packed)) // 4
    return np.frombuffer(bytearray().join(packed), dtype="<i4"), sizes
