"""What the counts say about the rating scale and the order of dates, and what to tell the user."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from gicf_core.errors import InputError
from gicf_jobs.sources.detection.dates import settle_order
from gicf_jobs.sources.detection.direction import MANY_OPINIONS, Opinions
from gicf_jobs.sources.detection.ratings import ENOUGH_RATINGS, Rating, RatingScale
from gicf_jobs.sources.detection.scale_choice import RatingColumn, choose_scale
from gicf_jobs.sources.settings import DateOrder, Request

_SET_DATE_ORDER = "Set input.date_order to day-first or month-first."


@dataclass
class Findings:
    """Settles how one source writes its ratings and dates, and gathers the notes and warnings about that."""

    name: str
    request: Request
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def rating_scale(self, column: str, ratings: Mapping[Rating, int], opinions: Opinions) -> RatingScale | None:
        """Return the scale as the source writes it. If it is unclear, return None, or raise if ratings are needed."""
        readable = {rating: count for rating, count in ratings.items() if rating.value is not None}
        found = RatingColumn(f"{self.name}, column '{column}'", readable, opinions)
        unreadable = sum(ratings.values()) - found.total
        if unreadable:
            self.warnings.append(f"Unreadable ratings in '{column}', taken as no rating: {unreadable:,}.")

        scale = choose_scale(found, self.request)
        if scale is None:
            self._report_no_scale(column, found.values)
            return None
        self.notes.append(self._describe(scale))
        is_unconfirmed = found.total >= ENOUGH_RATINGS and opinions.total < MANY_OPINIONS and not scale.low_is_best
        if is_unconfirmed and self._is_detected:
            self.notes.append(
                f"The text has too few known words of praise or blame to confirm that {scale.high:g} is best. "
                f"Set input.rating_scale={scale.opposite.as_setting} if {scale.low:g} is best."
            )
        outside = found.count_outside(scale)
        if outside:
            self.warnings.append(
                f"Ratings outside the scale {scale} (input.rating_scale), taken as no rating: {outside:,}."
            )
        return scale

    @property
    def _is_detected(self) -> bool:
        """Whether the scale was neither given by the user nor remembered."""
        return not (self.request.settings.rating_scale or self.request.remembered.rating_scale)

    def _report_no_scale(self, column: str, values: list[float]) -> None:
        """Raise if the command needs ratings, and otherwise note why they have no scale."""
        problem = f"'{column}' holds no readable rating. Check --rating-col."
        if values:
            problem = (
                f"The scale of '{column}' is unclear: its ratings run from {min(values):g} to "
                f"{max(values):g}. Set input.rating_scale, as in 1-5."
            )
        if self.request.need_rating:
            raise InputError(f"{self.name}: {problem}")
        self.notes.append(problem)

    def _describe(self, scale: RatingScale) -> str:
        """Tell the user the scale, where it came from, and whether the ratings are turned round."""
        origin = " (detected; see input.rating_scale)"
        if self.request.settings.rating_scale:
            origin = ""
        elif self.request.remembered.rating_scale:
            origin = " (as for the table's earlier reviews)"
        if not scale.low_is_best:
            return f"Rating scale: {scale}{origin}."
        return (
            f"Rating scale: {scale}, reversed, with {scale.low:g} the best{origin}. The ratings are turned round, so "
            f"that {scale.high:g} is the best in every output."
        )

    def date_order(
        self, column: str, kinds: Counter[str], orders_versions: bool = False, remembered: DateOrder | None = None
    ) -> DateOrder | None:
        """Return how to read a date such as 01/02/2024 in this column; None if nothing settles that.

        `kinds` counts the column's dates by how they can be read. A column that `orders_versions` must be readable,
        since a version without a time loses to the stored one.
        """
        order = self.request.settings.date_order or self._order_from_dates(column, kinds, remembered)
        unreadable = kinds["unreadable"]
        if order:
            other_order = "month-first" if order == "day-first" else "day-first"
            unreadable += kinds[other_order]
        if kinds["ambiguous"]:
            self._report_ambiguous_dates(column, kinds["ambiguous"], order, orders_versions)

        if orders_versions and self.request.settings.is_over("max_rejected_share", unreadable, kinds.total()):
            raise InputError(
                f"{self.name}: {unreadable:,} values of '{column}' are not readable times, so the newest version is "
                "unknown. Give --updated-col a column of dates, such as 2024-03-05 10:30."
            )
        if unreadable:
            effect = " They replace no version that has a time." if orders_versions else ""
            self.warnings.append(f"Unreadable dates in '{column}', left empty: {unreadable:,}.{effect}")
        return order

    def _order_from_dates(self, column: str, kinds: Counter[str], remembered: DateOrder | None) -> DateOrder | None:
        """Return the remembered order, or else the one that these dates show. Raise if the two differ."""
        shown = settle_order(kinds["day-first"], kinds["month-first"])
        if shown and remembered and shown != remembered:
            raise InputError(
                f"{self.name}: dates in '{column}' are written {shown}, and those of the table's earlier reviews were "
                f"{remembered}. {_SET_DATE_ORDER}"
            )
        return remembered or shown

    def _report_ambiguous_dates(self, column: str, count: int, order: DateOrder | None, orders_versions: bool) -> None:
        """Say what becomes of the dates that can be read two ways, or raise if versions depend on them."""
        if order:
            self.notes.append(f"Dates in '{column}' are read {order}.")
        elif orders_versions:
            raise InputError(
                f"{self.name}: times in '{column}' can be read two ways, so the newest version is unknown. "
                f"{_SET_DATE_ORDER}"
            )
        else:
            self.warnings.append(
                f"Dates in '{column}' that can be read two ways, left empty: {count:,}. {_SET_DATE_ORDER}"
            )
