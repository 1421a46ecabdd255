"""What a column's name hints at. Its content decides: see `evidence`."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from gicf_jobs.sources.settings import InputSettings


def _names_in(tiers: Sequence[str]) -> frozenset[str]:
    """Return the names of all these tiers as one set."""
    return frozenset(" ".join(tiers).split())


# Folded names, in tiers from the most telling. Two columns in the best tier present are ambiguous.
TEXT = (
    "reviewtext reviewbody reviewcontent reviewstext reviewfull fullreview textofreview customerreview",
    "text body content review contentlabel",
    "reviews comment comments commenttext reviewcomment reviewdescription feedback verbatim",
    "message sentence",
)
PLAIN_RATING = (
    "reviewrating reviewstars reviewscore reviewsrating reviewerscore reviewstarrating ratingreview "
    "reviewratingratingvalue",
    "rating stars starrating overall overallrating ratingsoverall imratinglabel ratingvalue userrating star",
)
"""These need no support from the text."""
RATING = (
    *PLAIN_RATING,
    "score ratings bubblerating overallscore",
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
_REVIEW_ID = "reviewid reviewsid idreview reviewuuid recommendationid"
ID = (_REVIEW_ID, "id uuid idlabel")
_TITLES = "title summary headline subject reviewtitle reviewstitle reviewheadline reviewsummary titlelabel"
TEXT_NAMES = _names_in(TEXT)
OTHER_TEXT = TEXT_NAMES | _names_in([_TITLES, "pros cons positivereview negativereview"])
_KNOWN = OTHER_TEXT | _names_in([*RATING, *DATE, *ID])

LONGEST_NAME_CHARS = 200
"""No more of a name is read, since a would-be header may be a whole review."""
LISTED_NAMES = 20
LISTED_NAME_CHARS = 40

# Patterns for words within a name, for `mentions`.
TEXT_WORDS = r"reviews?|text|[ck]omm?ent(s|a\w+)?|feedback|body|content|opinions?|caption|message|verbatim|snippet"
SIDE_WORDS = (
    r"pros|cons|(dis)?advantages|avantages|inconvénients|(des)?ventajas|contras|(vor|nach)teile|достоинства|недостатки"
)
PART_WORDS = r"(dis)?like[ds]?|love|hate|good|bad|positives?|negatives?|answer|q ?\d+|what|why|describe|anything"
VERDICT_WORDS = r"overall|verdict|conclusion|fazit|[ck]omm?ent(s|a\w+)?|комментарий|feedback"
ASIDE_WORDS = (
    r"reply|replies|response|owner|developer|title|titel|titre|t[ií]t[uo]lo|headline|summary|translat\w+|clean\w*"
    r"|internal|moderator|name|address|url|link"
)
RATING_WORDS = (
    r"ratings?|rated?|stars?|score|nps|csat|recommend\w*|satisf\w+|up|grade|note|nota|bewertung|puntuación|оценка|评分"
)
OVERALL_WORDS = r"overall|nps"
COUNT_WORDS = r"helpful\w*|useful|votes?|count|total|num|number|likes|thumbs|funny|avg|average|mean|id|price|age"
DATE_WORDS = r"date|time|timestamp|created|posted|published"
DATE_PREFERENCES = (DATE_WORDS, r"review|posted|published|end", r"creat\w+|publi\w+|submi\w+")
OTHER_DATE_WORDS = (
    r"reply|response|owner|developer|join\w*|since|birth|scraped?|crawl\w*|retrieval|updated|edited|release"
    r"|version"
)
OTHER_TIME_WORDS = OTHER_DATE_WORDS + r"|duration|length|runtime|elapsed|spent|wait\w*"
ID_WORDS = r"(review|response|respondent|comment|feedback|submission|unique) (uu)?id"


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """Return a name without its case, spacing and punctuation, so that `Review ID` is `reviewid`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name[:LONGEST_NAME_CHARS]).casefold())


def mentions(name: str, words: str) -> bool:
    """Whether the pattern `words` matches whole words of the name, which may be in snake_case or camelCase."""
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name[:LONGEST_NAME_CHARS]).lower()
    return re.search(rf"\b(?:{words})\b", spaced) is not None


def best_tier(names: Sequence[str], tiers: Sequence[str], prefix: str = "") -> list[str]:
    """Return those of the names that are in the first tier to hold any. A tier is folded names, with spaces between."""
    for tier in tiers:
        found = [name for name in names if fold(name.removeprefix(prefix)) in tier.split()]
        if found:
            return found
    return []


def is_position(given: str | list[str] | None) -> bool:
    """Whether the user gave a column, or every one of several, by its number."""
    return "".join(given or "").isdecimal()


def names_text(name: str, settings: InputSettings) -> bool:
    """Whether a header cell names the text: as the user called it, or else by a usual name."""
    if settings.text_col is None or is_position(settings.text_col):
        return fold(name) in TEXT_NAMES
    return fold(name) in map(fold, settings.text_cols)


def names_rating(name: str, settings: InputSettings) -> bool:
    """Whether a header cell names the rating, as the user called it or by a usual name."""
    return fold(name) in _names_in([*RATING, fold(settings.rating_col or "")])


def count_known(names: Sequence[str]) -> int:
    """Count the different usual column names among these, as a sign that a row is the header."""
    return len(_KNOWN.intersection(map(fold, names)))


def names_review_id(name: str) -> bool:
    """Whether the name says that it is the review's id, unlike a plain `id`."""
    return fold(name) in _REVIEW_ID.split()


def same_role(one: str, other: str) -> bool:
    """Whether both are usual names of a rating, or both of a date."""
    both = {fold(one), fold(other)}
    return both <= _names_in(RATING) or both <= _names_in(DATE)


def matching(name: str, names: Sequence[str]) -> list[int]:
    """Return the indices at which the name occurs: spelled exactly, or else folded."""
    exact = [index for index, each in enumerate(names) if each == name]
    return exact or [index for index, each in enumerate(names) if fold(each) == fold(name)]


def listed(names: Sequence[str]) -> str:
    """Quote the names for a message, cutting long names and long lists short."""
    shown = ", ".join(repr(name[:LISTED_NAME_CHARS]) for name in names[:LISTED_NAMES])
    return f"{shown} and {len(names) - LISTED_NAMES} more" if len(names) > LISTED_NAMES else shown
