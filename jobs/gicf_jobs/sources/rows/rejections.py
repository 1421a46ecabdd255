"""Why rows are rejected, and how many may be."""

from collections.abc import Mapping

from gicf_core.errors import InputError
from gicf_jobs.sources.settings import Request

BLANK_TEXT = "blank_text"
TOO_LONG = "too_long"
MALFORMED = "malformed"
BAD_ENCODING = "bad_encoding"
REPEATED_HEADER = "repeated_header"
MISSING_ID = "missing_id"
ROUNDED_ID = "rounded_id"
DUPLICATE = "duplicate"
CONFLICTING_ID = "conflicting_id"
SUPERSEDED = "superseded"
ERASED = "erased"
NO_SENTENCES = "no_sentences"
TOO_MANY_SENTENCES = "too_many_sentences"
REFUSED = "refused"
"""Not a row's fault: an executor sends back this reason, and a message, when the whole file is unreadable."""

REJECTED_FOLDER = "_rejected"
EXCERPT_CHARS = 1_000
"""How much of a rejected row's text is kept. A round number; not tuned."""

_HARMLESS = frozenset({BLANK_TEXT, NO_SENTENCES, SUPERSEDED, REPEATED_HEADER, DUPLICATE, ERASED})
"""The reasons for which no review is lost by mistake. They do not count towards the limit on bad rows."""
_REMEDIES = {
    TOO_LONG: "Raise input.max_review_chars if such reviews are real.",
    TOO_MANY_SENTENCES: "Raise input.max_sentences if such reviews are real.",
    MALFORMED: "Check the file; for CSV, also input.separator and input.quoting.",
    BAD_ENCODING: "Set input.encoding.",
    MISSING_ID: "Check --id-col.",
    ROUNDED_ID: "These ids went through a float and lost digits. Export them as text.",
    CONFLICTING_ID: "Check --id-col, or set --updated-col if these rows are versions of one review.",
}


class NoReviewsError(InputError):
    """The source exists and has no rows, which for one day's arrivals is no mistake."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name}: no reviews. {cause}")


def check_rejected(
    counts: Mapping[str, int], rows: int, request: Request, examples: Mapping[str, str] | None = None
) -> None:
    """Raise if too many of the rows are bad, or none is left.

    `counts` has the rejected rows by reason, and `examples` the place of one such row in the source.
    """
    settings = request.settings
    bad = {reason: count for reason, count in counts.items() if count and reason not in _HARMLESS}
    bad_rows = sum(bad.values())
    if settings.is_over("max_rejected_share", bad_rows, rows):
        percent = settings.max_rejected_share * 100
        commonest = max(bad, key=lambda reason: bad[reason])
        raise InputError(
            f"{bad_rows:,} of {rows:,} rows are bad, above the limit of {percent:g}% "
            f"(input.max_rejected_share): {_describe(bad, examples or {})}. {_REMEDIES.get(commonest, '')}".strip()
        )
    all_rejected = rows > 0 and sum(counts.values()) >= rows
    if all_rejected and (bad or not request.may_be_empty):
        hint = "" if bad or counts.get(ERASED) else " Check --text-col."
        raise InputError(f"No row has a review to score: {_describe(counts, examples or {})}.{hint}")


def _describe(counts: Mapping[str, int], examples: Mapping[str, str]) -> str:
    """List the reasons from the commonest, as in `3 malformed (as at may.csv:12), 1 too_long`."""
    parts = []
    for reason, count in sorted(counts.items(), key=lambda item: item[1], reverse=True):
        if count:
            place = f" (as at {examples[reason]})" if reason in examples else ""
            parts.append(f"{count:,} {reason}{place}")
    return ", ".join(parts)
