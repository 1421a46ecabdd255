"""Which columns could hold the rating: those named as one, or else those that follow the tone of the text.

The numbers here are round ones; not tuned.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gicf_jobs.sources.detection import names as hints
from gicf_jobs.sources.detection.direction import Opinions
from gicf_jobs.sources.detection.evidence import SOME, Evidence, is_rating, prefer, states_scale
from gicf_jobs.sources.detection.names import best_tier, listed, mentions
from gicf_jobs.sources.detection.ratings import Rating, detect_scale, parse_rating
from gicf_jobs.sources.detection.tone import tone

FEWEST_OPINIONS = 8
"""With fewer texts that praise or blame, no correlation is computed."""
CLEAR_CORRELATION = 0.3
CLEAR_STANDARD_ERRORS = 3
LACKING_CORRELATION = 0.2
FEWEST_OPINIONS_TO_LACK = 20
FAR_BEHIND = 0.25
"""A column whose correlation is this far below the best clear one is no rating, whatever its name."""
JUST_BEHIND = 0.1
"""Among the columns that are left, one this far below the best loses to one that is not."""
FEWEST_ROWS_WITH_TOTALS = 21
"""In a table at least this long, the last row is ignored, since it may hold totals."""


@dataclass(frozen=True)
class _Agreement:
    """How well a column's numbers follow the tone of the texts. With few rows, it is neither clear nor lacking."""

    correlation: float = 0.0
    """Its sign is dropped if it is negative by more than chance, since 1 may be the best rating."""
    rows: int = 0
    is_reversed: bool = False

    @classmethod
    def of(cls, tones: Sequence[int], ratings: Sequence[Rating]) -> _Agreement:
        """Measure the agreement between the rows' tones and their ratings."""
        opinions = Opinions.count(zip(tones, (rating.value for rating in ratings), strict=False))
        if opinions.total < FEWEST_OPINIONS or not opinions.varies:
            return cls()
        if opinions.trend < 0:
            return cls(-opinions.correlation, opinions.total, is_reversed=True)
        return cls(opinions.correlation, opinions.total)

    @property
    def is_clear(self) -> bool:
        """Whether the correlation is strong, and far beyond chance."""
        return self.correlation > CLEAR_CORRELATION and self.correlation * math.sqrt(self.rows) > CLEAR_STANDARD_ERRORS

    @property
    def is_lacking(self) -> bool:
        """Whether the correlation would be weak even if it were one standard error higher."""
        if self.rows < FEWEST_OPINIONS_TO_LACK:
            return False
        return self.correlation + 1 / math.sqrt(self.rows) < LACKING_CORRELATION


def rating_candidates(evidence: Evidence, texts: Sequence[str]) -> list[str]:
    """List the columns that could be the rating of these text columns. A doubt is added to the evidence's notes."""
    others = [name for name in evidence.filled if name not in texts]
    readable = [name for name in others if not evidence.values[name] or evidence.mostly(name, is_rating, SOME)]
    # Beside the text `node.body`, `node.stars` is as plain a name as `stars`.
    beside_text = texts[0].rpartition(".")[0] if texts else ""
    plainly_named = best_tier(readable, hints.PLAIN_RATING) or best_tier(readable, hints.PLAIN_RATING, beside_text)
    if plainly_named:
        return plainly_named

    tones = _tones(evidence, texts)
    graded = [name for name in readable if _is_graded(evidence, name)]
    agreements = {name: _Agreement.of(tones, _ratings(evidence, name)) for name in graded}
    best = max((each.correlation for each in agreements.values() if each.is_clear), default=-1)
    fitting = [
        name for name, each in agreements.items() if not each.is_lacking and each.correlation > best - FAR_BEHIND
    ]
    plausible = [name for name in fitting if evidence.values[name] and not mentions(name, hints.COUNT_WORDS)]

    hinted = [name for name in plausible if mentions(name, hints.RATING_WORDS)]
    shown_by_values = [name for name in plausible if agreements[name].is_clear or evidence.mostly(name, states_scale)]
    found = (
        best_tier(fitting, hints.RATING)
        or prefer(hinted, lambda name: mentions(name, hints.OVERALL_WORDS))
        or shown_by_values
    )
    if found:
        closest = prefer(found, lambda name: agreements[name].correlation > best - JUST_BEHIND)
        return prefer(closest, lambda name: not agreements[name].is_reversed)

    doubtful = best_tier(readable, hints.RATING) or plausible
    if doubtful:
        evidence.notes.append(f"Not clearly a rating of the text: {listed(doubtful)}. If it is, set --rating-col.")
        return []
    # A column that is named as the rating may be empty or unreadable in its first rows only.
    not_prose = [name for name in evidence.names if name not in texts and name not in evidence.prose]
    return best_tier(not_prose, hints.PLAIN_RATING)


def _tones(evidence: Evidence, texts: Sequence[str]) -> list[int]:
    """Return the tone of each sampled row's text columns, taken together."""
    columns = [evidence.sample.get(name, ()) for name in texts]
    return [tone(" ".join(filter(None, cells))) for cells in zip(*columns, strict=False)]


def _ratings(evidence: Evidence, name: str) -> list[Rating]:
    """Read each sampled row's cell in this column as a rating, apart from a last row that may hold totals."""
    ratings = [parse_rating(cell) or Rating(None) for cell in evidence.sample.get(name, ())]
    return ratings[:-1] if len(ratings) >= FEWEST_ROWS_WITH_TOTALS else ratings


def _is_graded(evidence: Evidence, name: str) -> bool:
    """Whether the column holds a few ordered values, or cannot be seen.

    Shares, prices and counts of votes are finer, or have no top.
    """
    if not evidence.values[name]:
        return True
    counts = Counter(rating for rating in _ratings(evidence, name) if rating.value is not None)
    numbers = [rating.value or 0 for rating in counts]
    halves = [number for number in numbers if number % 0.5 == 0]
    if best_tier([name], hints.RATING) and len(halves) > len(numbers) / 2:
        return True  # Under a usual name, a stray value or a code for "no answer" does no harm.

    highest = max(numbers, default=0)
    steps_per_unit = 2 if highest <= 1 else 10
    is_coarse = all(abs(number) <= 100 and round(number * steps_per_unit, 6) % 1 == 0 for number in numbers)
    is_long_scale = detect_scale(counts) is not None and mentions(name, hints.RATING_WORDS)
    return is_coarse and (highest <= 10 or is_long_scale) and evidence.mostly(name, is_rating)
