"""Which columns could play each role, judged by a sample of their values, with their names as hints.

Each method gives the columns that are left standing. More than one is a doubt, for the user to settle.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from gicf_core.text.prose import Agreement, is_prose, tone, word_count
from gicf_jobs.sources.detection import names as hints
from gicf_jobs.sources.detection.dates import is_relative, parse_date
from gicf_jobs.sources.detection.names import best_tier, fold, listed, mentions
from gicf_jobs.sources.detection.ratings import PLACEHOLDERS, Rating, detect_scale, parse_rating

SAMPLED_ROWS = 1_000
MOST = 0.8
DOMINANT = 3
"""A column with this many times the words of any other is the text."""

Sample = Mapping[str, Sequence[str | None]]
"""By column: the same first rows, as text. A column whose values cannot be seen is left out."""


class Evidence:
    def __init__(self, names: Sequence[str], sample: Sample) -> None:
        self.names, self.sample = names, sample
        self.notes: list[str] = []
        self.values = {
            name: [cell.strip() for cell in sample.get(name, ()) if cell and cell.strip().lower() not in PLACEHOLDERS]
            for name in names
        }
        self.filled = [name for name in names if self.values[name] or not sample.get(name)]
        self.prose = [name for name in names if is_prose(self.values[name]) and not self._mostly(name, _is_coded)]

    def texts(self) -> list[tuple[str, ...]]:
        """Pros and cons, or a survey's answers, are one choice of several columns."""
        worded = [name for name in self.filled if self._could_be_text(name)]
        if named := best_tier(worded, hints.TEXT):
            return [(name,) for name in _prefer(named, self.prose.__contains__)]
        own = [name for name in worded if not mentions(name, hints.ASIDE_WORDS)]
        prose = [name for name in own if name in self.prose]
        if len(parts := [name for name in prose if "?" in name or mentions(name, hints.PART_WORDS)]) > 1:
            return [tuple(parts)]
        hinted = [name for name in prose if mentions(name, hints.TEXT_WORDS)]
        found = hinted or prose or [name for name in own if fold(name).startswith("reviewtext")]
        found = found or best_tier(self.names, hints.TEXT)
        if len(self.names) == 1 and not (hinted or parts or best_tier(found, hints.TEXT)):
            return []  # The lone name may be the first review of a file without a header.
        words = {name: word_count(self.values[name]) for name in found}
        return [(name,) for name in found if words[name] * DOMINANT >= max(words.values())]

    def ratings(self, texts: Sequence[str]) -> list[str]:
        others = [name for name in self.filled if name not in texts]
        readable = [name for name in others if not self.values[name] or self._mostly(name, _is_rating, 0.2)]
        if named := best_tier(readable, hints.RATING[:2]):
            return named
        tones = [
            tone(" ".join(filter(None, row))) for row in zip(*(self.sample.get(t, ()) for t in texts), strict=False)
        ]
        graded = [name for name in readable if self._is_graded(name)]
        agreement = {
            name: Agreement.of(tones, self._numbers(name)[: len(tones)] or [None] * len(tones)) for name in graded
        }
        best = max((each.correlation for each in agreement.values() if each.is_clear), default=-1)
        fitting = [
            name for name in graded if not agreement[name].is_lacking and agreement[name].correlation > best - 0.25
        ]
        plausible = [name for name in fitting if self.values[name] and not mentions(name, hints.COUNT_WORDS)]
        found = (
            best_tier(fitting, hints.RATING)
            or _prefer(
                [name for name in plausible if mentions(name, hints.RATING_WORDS)],
                lambda name: mentions(name, "overall|nps"),
            )
            or [name for name in plausible if agreement[name].is_clear or self._mostly(name, _states_scale)]
        )
        doubtful = best_tier(readable, hints.RATING) or plausible
        if not found and doubtful:
            self.notes.append(f"Not clearly a rating of the text: {listed(doubtful)}. If it is, set --rating-col.")
        elif not found:
            return best_tier([name for name in self.names if name not in texts], hints.RATING[:2])
        return _prefer(found, lambda name: agreement[name].correlation > best - 0.1)

    def dates(self, taken: Sequence[str | None], updated: str | None) -> list[str]:
        others = [name for name in self.filled if name not in taken]
        relative = [name for name in others if self._mostly(name, is_relative, 0.2)]
        found = best_tier([name for name in others if not self._mostly(name, is_relative)], hints.DATE)
        if not found:
            # A number is a time only under a name that says so.
            named = [name for name in others if mentions(name, hints.DATE_WORDS)]
            dated = [
                name for name in others if name != updated and (name in named or not self._mostly(name, _is_rating))
            ]
            dated = [
                name for name in dated if not mentions(name, hints.OTHER_DATE_WORDS) and self._mostly(name, _is_date)
            ]
            found = _prefer(
                _prefer(dated, named.__contains__), lambda name: mentions(name, "review|posted|published|end")
            )
        if relative := [name for name in relative if name in found or not found]:
            self.notes.append(f"Relative dates such as '3 weeks ago' are left empty: {listed(relative)}.")
        return found

    def ids(self) -> list[str]:
        """By name only: a customer's id is unique in a sample too, and would later merge their reviews."""
        unique = [name for name, values in self.values.items() if len(set(values)) == len(values) > 0]
        return best_tier(self.names, hints.ID) or [name for name in unique if mentions(name, hints.ID_WORDS)]

    def doubt_about_id(self, name: str, versioned: bool) -> str | None:
        values = self.values[name]
        if values and all(value.isdecimal() and len(value) < 10 for value in values):
            numbers = sorted(map(int, values))
            if numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers))):
                return f"'{name}' looks like a row number"
        if not versioned and len(values) > 3 and len(set(values)) <= len(values) / 2:
            return f"'{name}' repeats like a product's id"
        return None

    def unscored(self, texts: Sequence[str]) -> list[str]:
        return [
            name for name in self.filled if name not in texts and (name in self.prose or fold(name) in hints.OTHER_TEXT)
        ]

    def _could_be_text(self, name: str) -> bool:
        values = self.values[name]
        is_category = len(values) >= 50 and len(set(values)) <= 5 and word_count(values) < 3 * len(values)
        return not values or (
            word_count(values[:100]) > 0 and not is_category and not self._mostly(name, _states_scale)
        )

    def _is_graded(self, name: str) -> bool:
        """Few ordered values. Shares, prices and counts of votes are finer, or have no top."""
        counts = Counter(rating for rating in self._ratings(name) if rating.value is not None)
        numbers = [rating.value or 0 for rating in counts]
        steps = 2 if max(numbers, default=0) <= 1 else 10
        coarse = all(abs(number) <= 100 and round(number * steps, 6) % 1 == 0 for number in numbers)
        fits = max(numbers, default=0) <= 10 or (
            detect_scale(counts) is not None and mentions(name, hints.RATING_WORDS)
        )
        return (
            not self.values[name]
            or (coarse and fits and self._mostly(name, _is_rating))
            or self._is_usual(name, numbers)
        )

    def _is_usual(self, name: str, numbers: Sequence[float]) -> bool:
        """Under a usual name, a stray value or a code for "no answer" does no harm."""
        return bool(best_tier([name], hints.RATING)) and sum(number % 0.5 == 0 for number in numbers) > len(numbers) / 2

    def _numbers(self, name: str) -> list[float | None]:
        return [rating.value for rating in self._ratings(name)]

    def _ratings(self, name: str) -> list[Rating]:
        """The last row of a table may be its totals."""
        ratings = [parse_rating(cell) or Rating(None) for cell in self.sample.get(name, ())]
        return [*ratings[:-1], Rating(None)] if len(ratings) > 20 else ratings

    def _mostly(self, name: str, holds: Callable[[str], bool], share: float = MOST) -> bool:
        values = self.values[name][:30]
        return bool(values) and sum(map(holds, values)) >= share * len(values)


def _prefer(names: list[str], is_better: Callable[[str], bool]) -> list[str]:
    return list(filter(is_better, names)) or names


def _is_rating(cell: str) -> bool:
    return (parse_rating(cell) or Rating(None)).value is not None


def _states_scale(cell: str) -> bool:
    return _is_rating(cell) and any(sign in cell.lower() for sign in ("star", "★", "⭐", "out of"))


def _is_date(cell: str) -> bool:
    return len(cell) < 80 and any(character.isdigit() for character in cell) and any(parse_date(cell) or ())


def _is_coded(cell: str) -> bool:
    return _states_scale(cell) or is_relative(cell) or _is_date(cell)
