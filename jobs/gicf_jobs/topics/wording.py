"""The words of clauses: which say nothing, which are brands, and which make a topic's name."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from importlib import resources

from gicf_core.arrays import Floats, Ints
from gicf_core.languages import UNKNOWN, language_of

BRAND_SHARE = 0.01
FEWEST_BRAND_USES = 10
STEM_CHARS = 5
NAME_CANDIDATES, SINGLE_CANDIDATES = 30, 8
_WORD = re.compile(r"[^\W_]+(?:’\w+)?")
_PHRASAL = {"log in", "sign in", "sign up", "set up", "top up", "check in", "locked out", "logged out"}
_GENERAL = """no not never cannot cant dont didnt doesnt wont im ive can’t won’t doesn’t didn’t wouldn’t couldn’t please
app apps application product item company experience ever recommend recommended waste useless stay away scam joke
need needs want wish use using used nice love best excellent amazing awesome perfect fine time people know thanks thank
give gave given try tried trying keep keeps kept says told think able unable day days week weeks month months year years
stupid ridiculous shame sad nightmare disaster unacceptable frustrating today
problem problems issue issues better work works working"""


@cache
def _empty_words() -> frozenset[str]:
    listed = (resources.files("gicf_core.text") / "uninformative_words.txt").read_text("utf-8")
    return frozenset(f"{listed} {_GENERAL}".split())


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("'", "’"))


def tells(word: str) -> bool:
    return word not in _empty_words() and not word[0].isdigit() and (len(word) > 1 or not word.isascii())


def has_subject(text: str) -> bool:
    """False for a bare verdict, such as "Avoid!"."""
    return any(map(tells, words_of(text)))


class Words:
    """The telling words of each text."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._own = [set(filter(tells, words_of(text))) for text in texts]
        self._overall = Counter(word for own in self._own for word in own)

    def leading(self, members: Ints) -> list[str]:
        """The three that are commonest in these texts and rarest in the others."""
        counts = Counter(word for member in members for word in self._own[member])
        return sorted(counts, key=lambda word: (-(counts[word] ** 2) / self._overall[word], word))[:3]

    def coverage(self, members: Ints) -> float:
        leading = set(self.leading(members))
        return sum(bool(self._own[member] & leading) for member in members) / len(members)


def find_brands(texts: Sequence[str]) -> list[str]:
    """Common words that are mostly written with a capital in mid-sentence, in English; and "app", which is any app."""
    uses = Counter(word for text in texts for word in set(words_of(text)))
    common = {word for word, count in uses.items() if count >= max(FEWEST_BRAND_USES, BRAND_SHARE * len(texts))}
    inside, capital = Counter[str](), Counter[str]()
    for text in texts:
        later = [word for word in _WORD.findall(text)[1:] if word.lower() in common and tells(word.lower())]
        if any(word[0].isupper() for word in later) and language_of(text) not in ("en", UNKNOWN):
            continue
        inside.update(word.lower() for word in later)
        capital.update(word.lower() for word in later if word.istitle())
    return sorted({word for word in inside if capital[word] > inside[word] / 2} | (common & {"app", "application"}))


def masker(ignored: Sequence[str]) -> Callable[[str], str]:
    if not ignored:
        return lambda text: text
    spellings = "|".join(map(re.escape, sorted(ignored, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{spellings})(?:['’]s)?(?!\w)", re.IGNORECASE)
    return lambda text: pattern.sub("it", text)


def name_topics(members: Sequence[Sequence[str]], closeness: Callable[[list[str], int], Floats]) -> list[str]:
    """For each topic, the run of two to four words that is commonest in it, rare elsewhere and near its meaning."""
    counts = [Counter(phrase for text in texts for phrase in _phrases(text)) for texts in members]
    overall, names = sum(counts, Counter[str]()), list[str]()
    for number, own in enumerate(counts):
        merit = {phrase: count * count / overall[phrase] for phrase, count in own.items()}
        forms: dict[str, list[str]] = {}
        for word in sorted((phrase for phrase in own if " " not in phrase), key=lambda word: (-own[word], word)):
            forms.setdefault(word[:STEM_CHARS], []).append(word)
        for commonest, *others in forms.values():  # "Crashes" and "crashing" count together.
            merit[commonest] = merit[commonest] + sum(merit.pop(word) for word in others)
        ranked = sorted(merit, key=lambda phrase: (-merit[phrase], phrase))
        single = [phrase for phrase in ranked if " " not in phrase and not phrase.endswith(("ly", "kinda"))][
            :SINGLE_CANDIDATES
        ]
        runs = [phrase for phrase in ranked if " " in phrase and own[phrase] > 1][:NAME_CANDIDATES]
        # Two words that never stand together can still name it, as in "login and password".
        pairs = {
            f"{one} and {other}": (merit[one] * merit[other]) ** 0.5 / 5
            for place, one in enumerate(single)
            for other in single[place + 1 :]
            if one[:4] != other[:4]
        }
        merits = {
            name: value for name, value in ({run: merit[run] for run in runs} | pairs).items() if name not in names
        }
        if not merits:
            names.append(f"{single[0] if single else 'unnamed'} topic {number + 1}")
            continue
        most, near = max(merits.values()), closeness([*merits], number)
        names.append(
            max(zip(merits, near, strict=True), key=lambda each: each[1] + 0.25 * (merits[each[0]] / most) ** 0.5)[0]
        )
    return names


def _phrases(text: str) -> set[str]:
    found = set()
    for part in re.split(r"[,.;:!?()]", text):
        words = words_of(part)
        for first, word in enumerate(words):
            if tells(word):
                runs = (words[first:end] for end in range(first + 1, min(first + 3, len(words)) + 1))
                found |= {" ".join(run) for run in runs if tells(run[-1]) or " ".join(run) in _PHRASAL}
    return found
