"""Sentiment towards a name within a context: matching the name, refitting a head, and the interval of a mean."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from gicf_core.arrays import Floats, Ints, starts_of
from gicf_core.errors import InputError
from gicf_core.fitting import Recipe, fit_head
from gicf_core.head import Head
from gicf_core.objective import Batch

FEWEST_MENTIONING_REVIEWS = 3
FEWEST_REFIT_REVIEWS = 5
"""With fewer reviews than these two, a context gets no score. Round numbers; not tuned."""
REFIT_BATCH_REVIEWS = 50
"""The paper's size of a batch."""
REFIT = Recipe(
    group_weight=10.0,
    batches=8,
    steps_per_batch=7,
    learning_rate=0.1,
    weight_decay=0.01,
    gamma="auto",
    normalise_kernel=True,
    seed=0,
    # One scale for all features: in a few reviews some hardly vary, and standardising would magnify their noise.
    total_variance=1.0,
)
"""A short training run. The steps of a batch are the paper's; what the rest was chosen on is not recorded."""
WIDEST_VARIANCE = 0.25
"""The most that scores between 0 and 1 can vary."""

_UNSPACED_SCRIPTS = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""Thai, Japanese and Chinese, which put no space between words."""
_LETTER = rf"[^\W_{_UNSPACED_SCRIPTS}]"


@dataclass(frozen=True)
class Entity:
    """A name to look for in reviews, and its other spellings."""

    name: str
    aliases: tuple[str, ...] = ()

    def pattern(self) -> re.Pattern[str]:
        """Matches any spelling, taken literally, as whole words in any case."""
        return re.compile("|".join(map(_whole_words, (self.name, *self.aliases))), re.IGNORECASE)


def _whole_words(spelling: str) -> str:
    """A pattern for the spelling, with any white space between its words and either kind of apostrophe."""
    literal = r"\s+".join(map(re.escape, spelling.split()))
    literal = re.sub("['’]", "['’]", literal)
    before = f"(?<!{_LETTER})" if re.match(_LETTER, spelling[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, spelling[-1]) else ""
    return before + literal + after


def hide_stops_in_names(text: str, patterns: Sequence[re.Pattern[str]]) -> str:
    """Text of the same length in which no sentence ends inside "Yahoo! Mail", or after "Mamma Mia!" in mid-sentence."""

    def hide(name: re.Match[str]) -> str:
        following = name.string[name.end() : name.end() + 3].lstrip(" \"'”’)")
        sentence_goes_on = following[:1].islower()
        stops = "[.!?]" if sentence_goes_on else "[.!?](?=.)"  # The second spares a stop that ends the name.
        return re.sub(stops, "-", name[0])

    for pattern in patterns:
        text = pattern.sub(hide, text)
    return text


def parse_entities(names: Sequence[str], aliases: Sequence[str]) -> list[Entity]:
    """The entities that the `--entity` and `--alias` options describe. Each alias is written NAME=SPELLING."""
    spellings: dict[str, list[str]] = {name.strip(): [] for name in names}
    if "" in spellings:
        raise InputError("An --entity is blank.")
    for alias in aliases:
        # A name may itself hold "=", so the longest that fits is meant.
        owner = max((name for name in spellings if alias.startswith(f"{name}=")), key=len, default="")
        spelling = alias.removeprefix(f"{owner}=").strip()
        if not owner or not spelling:
            raise InputError(f"--alias takes NAME=SPELLING, where NAME is an --entity; got '{alias}'.")
        spellings[owner].append(spelling)
    return [Entity(name, tuple(others)) for name, others in spellings.items()]


def refit_head(head: Head, reviews: Batch) -> Head:
    """The head after further GICF training on one context's reviews.

    They are drawn as they come: balancing the classes would erase what sets the context apart.
    """
    refitted, _ = fit_head(_shuffled_batches(reviews), REFIT, start=head)
    return refitted


def _shuffled_batches(reviews: Batch) -> Iterator[Batch]:
    """Endless passes over the reviews, each in a new order."""
    rng = np.random.default_rng(0)
    features_by_review = np.split(reviews.features, starts_of(reviews.sizes)[1:])
    batches_per_pass = math.ceil(len(reviews.sizes) / REFIT_BATCH_REVIEWS)
    while True:
        for chosen in np.array_split(rng.permutation(len(reviews.sizes)), batches_per_pass):
            features = np.concatenate([features_by_review[review] for review in chosen])
            yield Batch(features, reviews.sizes[chosen], reviews.labels[chosen])


def mention_interval(mean: Floats, mentions: Ints, reviews: Ints, squared_residuals: Floats) -> tuple[Floats, Floats]:
    """The two ends of a 95% interval for a mean of mentions, with the review as the independent unit.

    `squared_residuals` is the sum over reviews of (sum of its scores - mean * its mentions) squared. One imagined
    review of the widest variance is added, so that a few reviews that happen to agree do not look certain.
    """
    variance = np.maximum(squared_residuals, 0) / mentions**2 + WIDEST_VARIANCE / reviews**2
    margin = stdtrit(reviews, 0.975) * np.sqrt(variance)  # Student's t.
    return np.maximum(mean - margin, 0), np.minimum(mean + margin, 1)
