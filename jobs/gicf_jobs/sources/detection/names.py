"""What a column's name hints at. Its content decides: see `evidence`."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from gicf_jobs.sources.settings import InputSettings

# Folded names, in tiers from the most telling. Two columns in the best tier present are ambiguous.
TEXT = (
    "reviewtext reviewbody reviewcontent reviewstext reviewfull fullreview textofreview customerreview",
    "text body content review contentlabel",
    "reviews comment comments commenttext reviewcomment reviewdescription feedback verbatim",
    "message sentence",
)
RATING = (
    "reviewrating reviewstars reviewscore reviewsrating reviewerscore reviewstarrating ratingreview",
    "rating stars starrating overall overallrating ratingsoverall imratinglabel ratingvalue userrating star",
    "score ratings bubblerating",
    "label sentiment polarity",
    "recommended votedup liked",
)
DATE = (
    "reviewdate reviewsdate dateofreview reviewcreatedutc reviewsubmitdateandtime unixreviewtime",
    "date reviewtime",
    "publisheddate datepublished publishedat publishedatdate datespublisheddate publishdate dateposted",
    "createdat created createddate datecreated creationdate submittedat postedat reviewedat",
    "timestamp datetime time at timestampcreated updatedlabel",
)
ID = ("reviewid reviewsid idreview reviewuuid recommendationid", "id uuid idlabel")
_TITLES = "title summary headline subject reviewtitle reviewstitle reviewheadline reviewsummary titlelabel"
TEXT_NAMES = frozenset(" ".join(TEXT).split())
OTHER_TEXT = TEXT_NAMES | frozenset(f"{_TITLES} pros cons positivereview negativereview".split())
_KNOWN = OTHER_TEXT | frozenset(" ".join([*RATING, *DATE, *ID]).split())

# Words within a name, for `mentions`.
TEXT_WORDS = r"reviews?|text|comments?|feedback|body|content|opinions?|caption|message|verbatim|snippet"
PART_WORDS = r"pros|cons|(dis)?like[ds]?|positives?|negatives?|answer|q ?\d+|what|why|describe|anything"
ASIDE_WORDS = (
    r"reply|replies|response|owner|developer|title|headline|summary|translat\w+|clean\w*|name|address|url|link"
)
RATING_WORDS = r"ratings?|rated?|stars?|score|nps|csat|recommend\w*|satisf\w+|up|grade|note|nota"
COUNT_WORDS = r"helpful\w*|useful|votes?|count|total|num|number|likes|thumbs|funny|avg|average|mean|id|price|age"
DATE_WORDS = r"date|time|timestamp|created|posted|published"
OTHER_DATE_WORDS = (
    r"reply|response|owner|developer|join\w*|since|birth|scraped?|crawl\w*|retrieval|updated|edited|release"
)
ID_WORDS = r"(review|response|respondent|comment|feedback|submission|unique) (uu)?id"


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name[:200]).casefold())


def mentions(name: str, words: str) -> bool:
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name[:200]).lower()
    return re.search(rf"\b(?:{words})\b", spaced) is not None


def best_tier(names: Sequence[str], tiers: Sequence[str]) -> list[str]:
    return next(filter(None, ([name for name in names if fold(name) in tier.split()] for tier in tiers)), [])


def is_position(given: str | list[str] | None) -> bool:
    return bool(given) and "".join(given or "").isdecimal()


def names_text(name: str, settings: InputSettings) -> bool:
    if settings.text_col is None or is_position(settings.text_col):
        return fold(name) in TEXT_NAMES
    return fold(name) in map(fold, settings.text_cols)


def names_rating(name: str, settings: InputSettings) -> bool:
    return fold(name) in " ".join([*RATING, fold(settings.rating_col or "")]).split()


def count_known(names: Sequence[str]) -> int:
    return len(_KNOWN.intersection(map(fold, names)))


def names_review_id(name: str) -> bool:
    return fold(name) in ID[0].split()


def same_role(one: str, other: str) -> bool:
    """Whether both are usual names of a rating, or both of a date."""
    return any({fold(one), fold(other)} <= set(" ".join(tiers).split()) for tiers in (RATING, DATE))


def matching(name: str, names: Sequence[str]) -> list[int]:
    """Where the name occurs: spelled exactly, or else folded."""
    exact = [index for index, each in enumerate(names) if each == name]
    return exact or [index for index, each in enumerate(names) if fold(each) == fold(name)]


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:20])
    return f"{shown} and {len(names) - 20} more" if len(names) > 20 else shown
