"""The words of clauses: which say nothing, which are brands, and which make a topic's name."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gicf_core.arrays import Floats, Ints
from gicf_core.encoders.chunk_table import ChunkTable
from gicf_core.languages import UNKNOWN, language_of
from gicf_core.requests import matches
from gicf_core.text.columns import as_column
from gicf_core.text.word_lists import uninformative_words

BRAND_SHARE, FEWEST_BRAND_USES, CAPITAL_SHARE = 0.004, 10, 0.15
THING_SHARE, POINTED_SHARE = 0.03, 0.15
STEM_CHARS = 5
FEWEST_PROFILE_USES = 5
NAME_CANDIDATES, SINGLE_CANDIDATES = 30, 8
_WORD = re.compile(r"[^\W_]+(?:’\w+)?")
_POINTED_AT = re.compile(r"\b(?:this|these|worst|best) ([^\W_]+)")
_PHRASAL = {"log in", "sign in", "sign up", "set up", "top up", "check in", "locked out", "logged out"}
_GENERAL = """no not never cannot cant dont didnt doesnt wont im ive can’t won’t doesn’t didn’t wouldn’t couldn’t please
app apps application product item company experience ever recommend recommended waste useless stay away scam joke
need needs want wish use using used nice love best excellent amazing awesome perfect fine time people know thanks thank
give gave given try tried trying keep keeps kept says told think able unable day days week weeks month months year years
stupid ridiculous shame sad nightmare disaster unacceptable frustrating today
problem problems issue issues better work works working fix fixed asap"""


@cache
def _empty_words() -> frozenset[str]:
    return uninformative_words() | frozenset(_GENERAL.split())


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("'", "’"))


def tells(word: str) -> bool:
    return word not in _empty_words() and not word[0].isdigit() and (len(word) > 1 or not word.isascii())


def has_subject(text: str) -> bool:
    """False for a bare verdict, such as "Avoid!"."""
    return any(map(tells, words_of(text)))


def have_subjects(texts: pa.Array) -> NDArray[np.bool_]:
    """`has_subject` for many, which looks at each distinct word once."""
    return _telling_chunks().encode(texts)[1] > 0


@cache
def _telling_chunks() -> ChunkTable:
    def one_id_if_telling(chunks: Sequence[str]) -> tuple[Ints, Ints]:
        sizes = np.fromiter(map(has_subject, chunks), np.int64, len(chunks))
        return np.zeros(sizes.sum(), np.int32), sizes

    return ChunkTable(one_id_if_telling)


class Words:
    """The stems of each text's telling words."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._own = [{word[:STEM_CHARS] for word in words_of(text) if tells(word)} for text in texts]
        self._overall = Counter(word for own in self._own for word in own)

    def profiles(self, clusters: Sequence[Ints]) -> Floats:
        """For each cluster, how much more it uses each stem than the corpus does. Rare stems weigh more."""
        stems = sorted(stem for stem, count in self._overall.items() if count >= FEWEST_PROFILE_USES)
        counts = [Counter(stem for member in members for stem in self._own[member]) for members in clusters]
        own = np.array([[count[stem] for stem in stems] for count in counts]) / np.c_[[*map(len, clusters)]]
        usual = np.array([self._overall[stem] for stem in stems]) / len(self._own)
        profiles: Floats = np.maximum(np.sqrt(own) - np.sqrt(usual), 0) * -np.log(usual)
        return profiles

    def _leading(self, members: Ints) -> list[str]:
        """The three that are commonest in these texts and rarest in the others."""
        counts = Counter(word for member in members for word in self._own[member])
        return sorted(counts, key=lambda word: (-(counts[word] ** 2) / self._overall[word], word))[:3]

    def coverage(self, members: Ints) -> float:
        """The share of these texts that hold one of their leading stems."""
        leading = set(self._leading(members))
        return sum(bool(self._own[member] & leading) for member in members) / len(members)


def find_ignored(texts: Sequence[str]) -> list[str]:
    """Words that say what is reviewed, and so nothing of what is wrong with it."""
    uses = Counter(word for text in texts for word in set(words_of(text)))
    common = {word for word, count in uses.items() if count >= max(FEWEST_BRAND_USES, BRAND_SHARE * len(texts))}
    pointed = Counter(word for text in texts for word in _POINTED_AT.findall(text.lower()))
    things = {  # As in "this bank" and "the worst hotel".
        word
        for word in common
        if tells(word) and uses[word] >= THING_SHARE * len(texts) and pointed[word] >= POINTED_SHARE * uses[word]
    }
    return sorted(_brands(texts, common) | things | (common & {"app", "application"}))


def _brands(texts: Sequence[str], common: set[str]) -> set[str]:
    """Those often written with a capital in mid-sentence, in English, and not as part of a name like "Apple Pay"."""
    inside, capital = Counter[str](), Counter[str]()
    for text in texts:
        words = ["", *_WORD.findall(text)[1:], ""]
        places = [place for place, word in enumerate(words) if word.lower() in common and tells(word.lower())]
        alone = [at for at in places if words[at].istitle() and (words[at - 1] + words[at + 1] + "a").islower()]
        if not alone or language_of(text) in ("en", UNKNOWN):
            inside.update(words[place].lower() for place in places)
            capital.update(words[place].lower() for place in alone)
    return {word for word in inside if capital[word] > CAPITAL_SHARE * inside[word]}


def masker(ignored: Sequence[str]) -> Callable[[str], str]:
    if not ignored:
        return lambda text: text
    spellings = "|".join(map(re.escape, sorted(ignored, key=len, reverse=True)))
    pattern = re.compile(rf"(?<!\w)(?:{spellings})(?:['’]s)?(?!\w)", re.IGNORECASE)
    return lambda text: pattern.sub("it", text)


def mask_all(texts: pa.Array, ignored: Sequence[str]) -> pa.Array:
    """`masker` for many. Most texts hold none of the words, and never leave Arrow."""
    if not ignored:
        return texts
    holding = matches(texts, "|".join(re.sub(r"([!-/:-@[-^`{-~])", r"\\\1", word) for word in ignored))
    masked = as_column([*map(masker(ignored), texts.filter(holding).to_pylist())])
    return pc.replace_with_mask(texts, pa.array(holding), masked)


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
