"""Which of a source's columns hold the text, the rating, the date and the id: as given, or as the evidence shows."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from gicf_core.errors import InputError, NoRatingsError
from gicf_jobs.sources.detection.evidence import Evidence, Sample
from gicf_jobs.sources.detection.names import is_position, listed, matching, names_review_id
from gicf_jobs.sources.detection.rating_evidence import rating_candidates
from gicf_jobs.sources.settings import Request

_TAKEN = frozenset(
    {"review_id", "review_hash", "text", "rating", "review_date", "updated_at", "source", "reject_reason"}
    | {"sentence_index", "start_offset", "end_offset", "sentence", "score", "label", "review_score"}
    | {"model_id"}
)
"""The columns of the scores table, and of the reviews on their way there."""


@dataclass(frozen=True)
class Columns:
    """Each role's column, spelled as in the source."""

    texts: tuple[str, ...]
    rating: str | None
    date: str | None
    updated: str | None
    ids: tuple[str, ...]
    kept: dict[str, str]
    """By output name."""
    notes: tuple[str, ...]
    names: tuple[str, ...]
    """All that the source has."""
    has_time_column: bool = False
    """Whether there is no id, and a column other than the date holds the time of day."""

    @property
    def used(self) -> list[str]:
        """The columns that play any role, each once."""
        roles = [*self.texts, self.rating, self.date, self.updated, *self.ids, *self.kept.values()]
        return list(dict.fromkeys(name for name in roles if name is not None))

    @property
    def tells_repeats_by_time(self) -> bool:
        """Whether there is no id, so that only a time of day can show two equal rows to be one review."""
        return not self.ids and (self.date is not None or self.has_time_column)


def kept_name(name: str, taken: Collection[str] = ()) -> str:
    """Return the output column for a `--keep` name, which gets `source_` in front if the output has that name."""
    name = re.sub("[.`]", "_", name.strip())  # Spark takes both for syntax.
    return f"source_{name}" if name.lower() in {*_TAKEN, *taken} else name


def choose_columns(where: str, names: Sequence[str], request: Request, sample: Sample) -> Columns:
    """Give each role its column: the one that the user named, or else the one that the sample points to.

    `where` names the file or table in messages. Raises if a role that the request needs is missing or in doubt.
    """
    settings = request.settings
    evidence = Evidence(names, sample)
    chooser = _Chooser(where, evidence, request.inherited)

    texts = chooser.choose_texts(settings.text_cols)
    rating = chooser.choose(
        "rating", settings.rating_col, lambda: rating_candidates(evidence, texts), required=request.need_rating
    )
    updated = chooser.find_given(settings.updated_col, "--updated-col") if settings.updated_col else None
    date = chooser.choose("date", settings.date_col, lambda: evidence.dates([*texts, rating], updated), required=False)
    ids = chooser.choose_ids(request, texts)
    taken = set(request.taken)
    if len(texts) > 1:
        taken.add("field")  # The output then says which text column each row is from.
    kept = chooser.choose_kept(settings.keep, taken)

    notes = [_describe_roles(texts, rating, date, updated, ids), *evidence.notes]
    unscored = evidence.unscored(texts)
    if unscored:
        notes.append(f"Text that is not scored: {listed(unscored)}. To score several columns, repeat --text-col.")
    has_time_column = not ids and evidence.has_time_column(date)
    return Columns(texts, rating, date, updated, ids, kept, tuple(notes), tuple(names), has_time_column)


def _describe_roles(
    texts: Sequence[str], rating: str | None, date: str | None, updated: str | None, ids: Sequence[str]
) -> str:
    """Tell the user the choice, as in `Columns: text 'title' + 'body', rating 'stars', no date, no id.`"""
    roles = {"text": "' + '".join(texts), "rating": rating, "date": date}
    if updated:
        roles["updated"] = updated
    roles["id"] = "' + '".join(ids)
    described = [f"{role} '{name}'" if name else f"no {role}" for role, name in roles.items()]
    return f"Columns: {', '.join(described)}."


class _Chooser:
    """Decides one role at a time, and words the doubts. Its notes are added to those of the evidence."""

    def __init__(self, where: str, evidence: Evidence, inherited: Collection[str]) -> None:
        self.where = where
        self.evidence = evidence
        self.inherited = inherited
        self.names = evidence.names
        self.notes = evidence.notes

    def choose_texts(self, given: Sequence[str]) -> tuple[str, ...]:
        """Return the text columns that were given, or else the only candidate. Raise if there is none, or several."""
        if given:
            return self._find_all_given(given, "--text-col")
        candidates = self.evidence.texts()
        records = self.evidence.records
        if records and all(candidate[0] in records for candidate in candidates):
            raise InputError(
                f"{self.where}: the cells of {listed(records)} hold whole records or lists, and no other column is "
                "clearly the text. Export a row for each review, or the reviews as JSON; or give --text-col."
            )
        if len(candidates) == 1:
            return candidates[0]
        if not candidates:
            raise InputError(f"{self.where}: {self._describe_missing('text')}")
        rivals = listed([name for (name,) in candidates])
        raise InputError(f"{self.where}: {rivals} could each be the text. Give --text-col for each that is.")

    def choose(self, role: str, given: str | None, detect: Callable[[], list[str]], required: bool) -> str | None:
        """Return the role's column as given, or else the only one that `detect` finds; None unless it is required."""
        option = f"--{role}-col"
        if given is not None and not self._is_switched_off(given):
            return self.find_given(given, option)
        candidates = detect() if given is None else []
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            self.notes.append(f"{listed(candidates)} could each be the {role}. Choose one with {option}.")
        if required and self.notes:  # There may be such a column, and the last note says what is in doubt.
            raise InputError(f"{self.where}: {self.notes[-1]}")
        if required:
            raise NoRatingsError(f"{self.where}: {self._describe_missing(role)}")
        return None

    def choose_ids(self, request: Request, texts: Sequence[str]) -> tuple[str, ...]:
        """Return the id's columns as given, or else the only sound candidate; none if ids may be generated."""
        given = request.settings.id_col
        versioned = request.settings.updated_col is not None
        if given and not self._is_switched_off(given[0]):
            return self._find_all_given(given, "--id-col")

        candidates = [] if given else self.evidence.ids(texts)
        doubt = None
        if len(candidates) > 1:
            doubt = f"{listed(candidates)} could each be the id"
        elif candidates and not names_review_id(candidates[0]):
            doubt = self.evidence.doubt_about_id(candidates[0], texts, versioned)
        if candidates and not doubt:
            return (candidates[0],)

        if request.need_id or versioned:
            doubt = doubt or f"no id column among {listed(self.names)}"
            raise InputError(f"{self.where}: {doubt}. Name the reviews' id with --id-col.")
        if doubt:
            self.notes.append(f"{doubt}, so ids are generated. Set --id-col to choose.")
        return ()

    def choose_kept(self, keep: Sequence[str], taken: Collection[str]) -> dict[str, str]:
        """Return the source's column for each `--keep`, by its name in the output. Spark ignores those names' case."""
        kept: dict[str, str] = {}
        for given in keep:
            column = self.find_given(given, "--keep")
            # Named as typed, so that the output does not change with the header's case.
            name = kept_name(column if is_position(given) else given, taken)
            same_name = [kept[earlier] for earlier in kept if earlier.lower() == name.lower()]
            if not same_name:
                kept[name] = column
            elif same_name != [column]:
                raise InputError(f"{self.where}: two --keep columns would both be named '{name}'.")
        return kept

    def find_given(self, given: str, option: str) -> str:
        """Return the column that the user gave to this option by name or by position, as the source spells it."""
        found = matching(given, self.names)
        if len(found) > 1:
            raise InputError(f"{self.where}: several columns are named '{given}'. Rename all but one.")
        if found:
            return self.names[found[0]]
        if is_position(given) and 1 <= int(given) <= len(self.names):
            return self.find_given(self.names[int(given) - 1], option)
        raise InputError(f"{self.where}: {self._describe_unknown(given, option)}")

    def _find_all_given(self, given: Sequence[str], option: str) -> tuple[str, ...]:
        """Return the columns given to an option that repeats, each once."""
        return tuple(dict.fromkeys(self.find_given(name, option) for name in given))

    def _is_switched_off(self, given: str) -> bool:
        """Whether the user said `none`, and no column has that name."""
        return given.lower() in ("", "none") and given not in self.names

    def _describe_missing(self, role: str) -> str:
        return (
            f"no {role} column among {listed(self.names)}. "
            f"Give its name with --{role}-col, or its position (from 1) if there is no header row."
        )

    def _describe_unknown(self, given: str, option: str) -> str:
        """Say that no column is called `given`, with a hint. The name may be one that a table recorded."""
        if option in self.inherited:
            or_none = "" if option in ("--text-col", "--id-col") else f", or go without it with {option} none"
            return (
                f"the table was built from the column '{given}', which is not among "
                f"{listed(self.names)}. Confirm its new name with {option} NAME{or_none}."
            )
        near = get_close_matches(given, self.names, n=1)
        hint = ""
        if near:
            hint = f" Did you mean '{near[0]}'?"
        elif is_position(given):
            hint = " Positions start at 1."
        return f"no column '{given}' ({option}) among {listed(self.names)}.{hint}"
