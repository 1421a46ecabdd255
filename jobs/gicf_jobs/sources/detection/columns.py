"""Which of a source's columns hold the text, the rating, the date and the id: as given, or as the evidence shows."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from gicf_core.errors import InputError, NoRatingsError
from gicf_jobs.sources.detection.evidence import Evidence, Sample
from gicf_jobs.sources.detection.names import is_position, listed, matching, names_review_id
from gicf_jobs.sources.settings import Request

# The columns of the scores table, and of the reviews on their way there.
_TAKEN = frozenset(
    {"review_id", "review_hash", "text", "rating", "review_date", "updated_at", "source", "reject_reason"}
    | {"sentence_index", "start_offset", "end_offset", "sentence", "score", "label", "review_score"}
    | {"model_id"}
)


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

    @property
    def used(self) -> list[str]:
        roles = [*self.texts, self.rating, self.date, self.updated, *self.ids, *self.kept.values()]
        return list(dict.fromkeys(name for name in roles if name is not None))


def kept_name(name: str, taken: Collection[str] = ()) -> str:
    """The output column for a `--keep` name."""
    name = re.sub("[.`]", "_", name.strip())  # Spark takes both for syntax
    return f"source_{name}" if name.lower() in {*_TAKEN, *taken} else name


def choose_columns(where: str, names: Sequence[str], request: Request, sample: Sample) -> Columns:
    settings, evidence = request.settings, Evidence(names, sample)
    chooser = _Chooser(where, evidence, request.inherited)
    texts = chooser.choose_texts(settings.text_cols)
    rating = chooser.choose("rating", settings.rating_col, lambda: evidence.ratings(texts), request.need_rating)
    updated = chooser.given(settings.updated_col, "--updated-col") if settings.updated_col else None
    date = chooser.choose("date", settings.date_col, lambda: evidence.dates([*texts, rating], updated), required=False)
    ids = chooser.choose_ids(request)
    kept = chooser.choose_kept(settings.keep, {*request.taken, *["field"] * (len(texts) > 1)})

    roles = {"text": "' + '".join(texts), "rating": rating, "date": date, "updated": updated, "id": "' + '".join(ids)}
    chosen = [f"{role} '{name}'" if name else f"no {role}" for role, name in roles.items()]
    notes = [f"Columns: {', '.join(each for each in chosen if each != 'no updated')}.", *evidence.notes]
    if unused := evidence.unscored(texts):
        notes.append(f"Text that is not scored: {listed(unused)}. To score several columns, repeat --text-col.")
    return Columns(texts, rating, date, updated, ids, kept, tuple(notes), tuple(names))


class _Chooser:
    def __init__(self, where: str, evidence: Evidence, inherited: Collection[str]) -> None:
        self.where, self.evidence, self.inherited = where, evidence, inherited
        self.names, self.notes = evidence.names, evidence.notes

    def choose_texts(self, given: Sequence[str]) -> tuple[str, ...]:
        if given:
            return tuple(dict.fromkeys(self.given(name, "--text-col") for name in given))
        if len(found := self.evidence.texts()) == 1:
            return found[0]
        doubt = f"{listed([name for (name,) in found])} could each be the text. Give --text-col for each that is."
        raise InputError(f"{self.where}: {doubt if found else self._missing('text')}")

    def choose(self, role: str, given: str | None, detect: Callable[[], list[str]], required: bool) -> str | None:
        option = f"--{role}-col"
        if given is not None and not self._switched_off(given):
            return self.given(given, option)
        if len(found := detect() if given is None else []) == 1:
            return found[0]
        if found:
            self.notes.append(f"{listed(found)} could each be the {role}. Choose one with {option}.")
        if required and self.notes:
            raise InputError(f"{self.where}: {self.notes[-1]}")
        if required:
            raise NoRatingsError(f"{self.where}: {self._missing(role)}")
        return None

    def _missing(self, role: str) -> str:
        return (
            f"no {role} column among {listed(self.names)}. "
            f"Give its name with --{role}-col, or its position (from 1) if there is no header row."
        )

    def given(self, given: str, option: str) -> str:
        found = matching(given, self.names)
        if len(found) > 1:
            raise InputError(f"{self.where}: several columns are named '{given}'. Rename all but one.")
        if found:
            return self.names[found[0]]
        if is_position(given) and 1 <= int(given) <= len(self.names):
            return self.given(self.names[int(given) - 1], option)
        if option in self.inherited:
            off = "" if option in ("--text-col", "--id-col") else f", or go without it with {option} none"
            raise InputError(
                f"{self.where}: the table was built from the column '{given}', which is not among "
                f"{listed(self.names)}. Confirm its new name with {option} NAME{off}."
            )
        near = get_close_matches(given, self.names, n=1)
        hint = f" Did you mean '{near[0]}'?" if near else " Positions start at 1." * is_position(given)
        raise InputError(f"{self.where}: no column '{given}' ({option}) among {listed(self.names)}.{hint}")

    def choose_ids(self, request: Request) -> tuple[str, ...]:
        given, versioned = request.settings.id_col, request.settings.updated_col is not None
        if given and not self._switched_off(given[0]):
            return tuple(dict.fromkeys(self.given(name, "--id-col") for name in given))
        found = [] if given else self.evidence.ids()
        doubt = f"{listed(found)} could each be the id" if len(found) > 1 else None
        if len(found) == 1 and not names_review_id(found[0]):
            doubt = self.evidence.doubt_about_id(found[0], versioned)
        if found and not doubt:
            return (found[0],)
        if request.need_id or versioned:
            doubt = doubt or f"no id column among {listed(self.names)}"
            raise InputError(f"{self.where}: {doubt}. Name the reviews' id with --id-col.")
        if doubt:
            self.notes.append(f"{doubt}, so ids are generated. Set --id-col to choose.")
        return ()

    def choose_kept(self, keep: Sequence[str], taken: Collection[str]) -> dict[str, str]:
        kept: dict[str, str] = {}
        for given in keep:
            column = self.given(given, "--keep")
            # Named as typed, so that the output does not change with the header's case.
            name = kept_name(column if is_position(given) else given, taken)
            clash = next((each for each in kept if each.lower() == name.lower()), name)
            if kept.setdefault(clash, column) != column:
                raise InputError(f"{self.where}: two --keep columns would both be named '{name}'.")
        return kept

    def _switched_off(self, given: str) -> bool:
        return given.lower() in ("", "none") and given not in self.names
