"""Which of a source's columns hold the text, the rating, the date and the id."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from gicf_core.errors import InputError
from gicf_jobs.sources.settings import InputSettings, Request

# Folded names, in tiers from the most telling. Two columns in the best tier present are ambiguous.
_TEXT = (
    "reviewtext reviewbody reviewcontent reviewstext reviewfull fullreview textofreview customerreview",
    "text body content review contentlabel",
    "reviews comment comments commenttext reviewcomment reviewdescription feedback verbatim",
    "message sentence",
)
_RATING = (
    "reviewrating reviewstars reviewscore reviewsrating reviewerscore reviewstarrating ratingreview",
    "rating stars starrating overall overallrating ratingsoverall imratinglabel ratingvalue userrating star",
    "score ratings bubblerating",
    "label sentiment polarity",
    "recommended votedup liked",
)
_DATE = (
    "reviewdate reviewsdate dateofreview reviewcreatedutc reviewsubmitdateandtime unixreviewtime",
    "date reviewtime",
    "publisheddate datepublished publishedat publishedatdate datespublisheddate publishdate dateposted",
    "createdat created createddate datecreated creationdate submittedat postedat reviewedat",
    "timestamp datetime time at timestampcreated updatedlabel",
)
_ID = ("reviewid reviewsid idreview reviewuuid recommendationid", "id uuid idlabel")
_TITLES = "title summary headline subject reviewtitle reviewstitle reviewheadline reviewsummary titlelabel"
_OTHER_TEXT = frozenset(" ".join([*_TEXT, _TITLES, "pros cons positivereview negativereview"]).split())
_TEXT_NAMES = frozenset(" ".join(_TEXT).split())
_KNOWN = _OTHER_TEXT | frozenset(" ".join([*_RATING, *_DATE, *_ID]).split())

# The columns of the scores table, and of the reviews on their way there.
_TAKEN = frozenset(
    {"review_id", "review_hash", "text", "rating", "review_date", "updated_at", "source", "reject_reason"}
    | {"sentence_index", "start_offset", "end_offset", "sentence", "score", "label", "review_score"}
    | {"model_id"}
)


@dataclass(frozen=True)
class Columns:
    """Each role's column, spelled as in the source."""

    text: str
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
        roles = [self.text, self.rating, self.date, self.updated, *self.ids, *self.kept.values()]
        return list(dict.fromkeys(name for name in roles if name is not None))


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name[:200]).casefold())


def is_position(given: str | None) -> bool:
    return given is not None and given.isdecimal()


def names_text(name: str, settings: InputSettings) -> bool:
    if settings.text_col is None or is_position(settings.text_col):
        return fold(name) in _TEXT_NAMES
    return fold(name) == fold(settings.text_col)


def names_rating(name: str, settings: InputSettings) -> bool:
    return fold(name) in " ".join([*_RATING, fold(settings.rating_col or "")]).split()


def count_known(names: Sequence[str]) -> int:
    return len(_KNOWN.intersection(map(fold, names)))


def names_review_id(name: str) -> bool:
    return fold(name) in _ID[0].split()


def same_role(one: str, other: str) -> bool:
    """Whether both are usual names of a rating, or both of a date."""
    return any({fold(one), fold(other)} <= set(" ".join(tiers).split()) for tiers in (_RATING, _DATE))


def matching(name: str, names: Sequence[str]) -> list[int]:
    """Where the name occurs: spelled exactly, or else folded."""
    exact = [index for index, each in enumerate(names) if each == name]
    return exact or [index for index, each in enumerate(names) if fold(each) == fold(name)]


def kept_name(name: str, taken: Collection[str] = ()) -> str:
    """The output column for a `--keep` name."""
    name = re.sub("[.`]", "_", name.strip())  # Spark takes both for syntax
    return f"source_{name}" if name.lower() in {*_TAKEN, *taken} else name


def choose_columns(
    where: str, names: Sequence[str], request: Request, sample: Callable[[str], Sequence[str | None]]
) -> Columns:
    """`sample` gives a column's first values, and is called only to judge a doubtful id."""
    settings = request.settings
    chooser = _Chooser(where, names, request.inherited)
    text = chooser.choose("text", settings.text_col, _TEXT, required=True)
    assert text is not None
    rating = chooser.choose("rating", settings.rating_col, _RATING, required=request.need_rating)
    date = chooser.choose("date", settings.date_col, _DATE, required=False)
    updated = chooser.given(settings.updated_col, "--updated-col") if settings.updated_col else None
    ids = chooser.choose_ids(request, sample)
    kept = chooser.choose_kept(settings.keep, request.taken)

    roles = {"text": text, "rating": rating, "date": date, "updated": updated, "id": "' + '".join(ids)}
    chosen = [f"{role} '{name}'" if name else f"no {role}" for role, name in roles.items()]
    notes = [f"Columns: {', '.join(each for each in chosen if each != 'no updated')}.", *chooser.notes]
    if unused := [name for name in names if fold(name) in _OTHER_TEXT and name != text]:
        notes.append(f"Text that is not scored: {_listed(unused)}.")
    return Columns(text, rating, date, updated, ids, kept, tuple(notes), tuple(names))


class _Chooser:
    def __init__(self, where: str, names: Sequence[str], inherited: Collection[str]) -> None:
        self.where, self.names, self.inherited = where, names, inherited
        self.notes: list[str] = []

    def choose(self, role: str, given: str | None, tiers: Sequence[str], required: bool) -> str | None:
        option = f"--{role}-col"
        if given is not None and not self._switched_off(given):
            return self.given(given, option)
        found = self._best_tier(tiers) if given is None else []
        if len(found) == 1:
            return found[0]
        if found:
            doubt = f"{_listed(found)} could each be the {role}. Choose one with {option}."
            if required:
                raise InputError(f"{self.where}: {doubt}")
            self.notes.append(doubt)
        elif required:
            raise InputError(
                f"{self.where}: no {role} column among {_listed(self.names)}. "
                f"Give its name with {option}, or its position (from 1) if there is no header row."
            )
        return None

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
                f"{_listed(self.names)}. Confirm its new name with {option} NAME{off}."
            )
        near = get_close_matches(given, self.names, n=1)
        hint = f" Did you mean '{near[0]}'?" if near else " Positions start at 1." * is_position(given)
        raise InputError(f"{self.where}: no column '{given}' ({option}) among {_listed(self.names)}.{hint}")

    def choose_ids(self, request: Request, sample: Callable[[str], Sequence[str | None]]) -> tuple[str, ...]:
        given, versioned = request.settings.id_col, request.settings.updated_col is not None
        if given and not self._switched_off(given[0]):
            return tuple(dict.fromkeys(self.given(name, "--id-col") for name in given))
        found = [] if given else self._best_tier(_ID)
        doubt = f"{_listed(found)} could each be the id" if len(found) > 1 else None
        if len(found) == 1 and not names_review_id(found[0]):
            doubt = _doubt_about_id(found[0], sample(found[0]), versioned)
        if found and not doubt:
            return (found[0],)
        if request.need_id or versioned:
            doubt = doubt or f"no id column among {_listed(self.names)}"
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

    def _best_tier(self, tiers: Sequence[str]) -> list[str]:
        found = ([name for name in self.names if fold(name) in tier.split()] for tier in tiers)
        return next(filter(None, found), [])

    def _switched_off(self, given: str) -> bool:
        return given.lower() in ("", "none") and given not in self.names


def _doubt_about_id(name: str, sample: Sequence[str | None], versioned: bool) -> str | None:
    values = [value for value in sample if value]
    if values and all(value.isdecimal() and len(value) < 10 for value in values):
        numbers = sorted(map(int, values))
        if numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers))):
            return f"'{name}' looks like a row number"
    if not versioned and len(values) > 3 and len(set(values)) <= len(values) / 2:
        return f"'{name}' repeats like a product's id"
    return None


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:20])
    return f"{shown} and {len(names) - 20} more" if len(names) > 20 else shown
