"""What the counts say about the rating scale and the order of dates, and what to tell the user."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.dates import settle_order
from gicf_jobs.sources.detection.ratings import Rating, RatingScale, detect_scale
from gicf_jobs.sources.settings import DateOrder, Request


@dataclass
class Findings:
    name: str
    request: Request
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def rating_scale(self, column: str, ratings: Mapping[Rating, int]) -> RatingScale | None:
        given = self.request.settings.rating_scale
        scale = RatingScale.parse(given) if given else detect_scale(ratings)
        readable = {rating: count for rating, count in ratings.items() if rating.value is not None}
        if unreadable := sum(ratings.values()) - sum(readable.values()):
            self.warnings.append(f"Unreadable ratings in '{column}', taken as no rating: {unreadable:,}.")
        if scale is None:
            values = [rating.value for rating in readable if rating.value is not None]
            problem = f"'{column}' holds no readable rating. Check --rating-col."
            if values:
                problem = (
                    f"The scale of '{column}' is unclear: its ratings run from {min(values):g} to "
                    f"{max(values):g}. Set input.rating_scale, as in 1-5."
                )
            if self.request.need_rating:
                raise InputError(f"{self.name}: {problem}")
            self.notes.append(problem)
            return None
        self.notes.append(f"Rating scale: {scale}{'' if given else ' (detected; see input.rating_scale)'}.")
        if outside := sum(count for rating, count in readable.items() if not scale.holds(rating)):
            self.warnings.append(
                f"Ratings outside the scale {scale} (input.rating_scale), taken as no rating: {outside:,}."
            )
        return scale

    def date_order(self, column: str, kinds: Counter[str], orders_versions: bool = False) -> DateOrder | None:
        """A version without a time loses to the stored one, so such a column has to be readable."""
        order = self.request.settings.date_order or settle_order(kinds["day-first"], kinds["month-first"])
        unreadable = kinds["unreadable"]
        if order:
            unreadable += kinds["month-first" if order == "day-first" else "day-first"]
            if kinds["ambiguous"]:
                self.notes.append(f"Dates in '{column}' are read {order}.")
        elif kinds["ambiguous"] and orders_versions:
            raise InputError(
                f"{self.name}: times in '{column}' can be read two ways, so the newest version is unknown. "
                "Set input.date_order to day-first or month-first."
            )
        elif kinds["ambiguous"]:
            self.warnings.append(
                f"Dates in '{column}' that can be read two ways, left empty: {kinds['ambiguous']:,}. "
                "Set input.date_order to day-first or month-first."
            )
        if orders_versions and self.request.settings.is_over("max_rejected_share", unreadable, kinds.total()):
            raise InputError(
                f"{self.name}: {unreadable:,} values of '{column}' are not readable times, so the newest version is "
                "unknown. Give --updated-col a column of dates, such as 2024-03-05 10:30."
            )
        if unreadable:
            effect = " They replace no version that has a time." if orders_versions else ""
            self.warnings.append(f"Unreadable dates in '{column}', left empty: {unreadable:,}.{effect}")
        return order
