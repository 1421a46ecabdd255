"""Requests, such as "please add a dark mode". Cue patterns make the labels, and a head learns what they miss."""

from importlib import resources

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from gicf_core.arrays import Floats
from gicf_core.text.columns import Texts, as_column

_DO = (
    "(?:add|allow|bring|change|consider|create|enable|expose|extend|fix|give|implement|improve|include|increase|"
    "introduce|let|make|offer|open up|provide|put|reduce|remove|restore|sort|stop|support|update)"
)
_ASKED = (
    "(?:add|allow|bring back|enable|expose|extend|fix|implement|improve|include|introduce|provide|let (?:us|users|me))"
)
_WOULD = "(?:would|['’]d|could)(?: also| really| just| still| even)?"
CUES = "|".join(
    [
        rf"\b(?:please|pls|plz),?(?: \w+ly| just| also)? {_DO}\b",
        rf"\b(?:can|could) (?:you|we)(?: guys| please| pls)* (?:{_DO}|have|get)\b",
        rf"^\W*(?:(?:and|but|so|also|just|maybe|at least|or),? )*{_ASKED} (?:a|an|the|some|more|us|me|it|this"
        rf"|that|your|for|to|\w+s)\b",
        rf"{_WOULD} be(?: \w+)? (?:nice|great|good|better|helpful|useful|handy|cool|awesome|amazing|perfect"
        rf"|ideal|convenient|welcome|appreciated) (?:if|to)\b",
        rf"{_WOULD} be(?: \w+)? (?:nice|helpful|useful|handy|welcome|appreciated)\b",
        rf"{_WOULD} (?:like|love|prefer) (?:to (?:see|have|be able)|it if|an option|the (?:option|ability))",
        r"\bwish(?:ed)? (?:that )?(?:it|they|there|you|this|the|these|i could|we could)(?: \w+)? (?:had|would"
        r"|could|was|were|came|did|offered)\b",
        r"\bwish (?:i|we) could (?:[^gs]|s[^a])",
        rf"\b(?:they|you guys|developers?|devs) (?:really )?(?:should|needs? to|ought to)(?: really| also)? {_DO}\b",
        r"\bshould (?:\w+ )?be (?:able|possible|an? (?:option|way)|added|allowed|supported|included|fixed"
        r"|improved|available)\b",
        rf"(?:^|[^i] |\wi )(?:should|needs? to) (?:also |really )?(?:{_ASKED}|offer|support|have an? (?:option|way))\b",
        r"\b(?:needs?|want) (?:an? (?:option|way) to|the (?:option|ability) to|to be able to)\b",
        r"\b(?:five|5|more) stars? (?:if|when|once) (?:you|they|it|there)\b",
        r"\b(?:my (?:only |one )?(?:suggestion|wish|request)|feature request|why not (?:add|allow|let|make"
        r"|have|offer))\b",
        r"\bhope(?:fully)? (?:that )?(?:they|you)(?: will| can|['’]ll)? (?:add|fix|bring|make|improve|include)\b",
        r"\b(?:por favor,? (?:añad|agreg|arregl|pong|inclu)|sería (?:bueno|genial|útil)|estaría bien|ojalá|deberían)",
        r"\b(?:(?:ce )?serait (?:bien|top|super|utile)|merci d['’]ajouter|pourriez-vous|il faudrait)",
        r"\b(?:wäre (?:\w+ )?(?:schön|toll|super|wünschenswert)|wünsche mir|würde mir wünschen"
        r"|bitte \w+ (?:hinzufügen|beheben))",
        r"\b(?:sarebbe (?:bello|utile)|dovreste|seria (?:bom|ótimo|útil)|deveriam|zou (?:fijn|handig) zijn)",
    ]
)
"""RE2 syntax, to be matched in any case. A model keeps its own copy."""

STRENGTH = 0.001
"""Scikit-learn's C."""
THRESHOLD = 1.5
"""On the logit. The classes are weighted equally, though few sentences are requests."""


def matches(texts: Texts, pattern: str) -> NDArray[np.bool_]:
    found = pc.match_substring_regex(as_column(texts), pattern, ignore_case=True)
    return np.asarray(found.to_numpy(zero_copy_only=False), dtype=bool)


def example_requests() -> list[str]:
    """Model-written requests, so that a corpus with few of its own still teaches the head."""
    return (resources.files("gicf_core") / "example_requests.txt").read_text("utf-8").splitlines()


def fit_requests(vectors: Floats, cued: NDArray[np.bool_], examples: Floats) -> Floats:
    """Weights and an intercept whose logit is positive for a request."""
    layer = fit_cued(np.vstack([vectors, examples]), np.r_[cued, np.ones(len(examples), dtype=bool)])
    layer[-1] -= THRESHOLD
    return layer


def fit_cued(vectors: Floats, cued: NDArray[np.bool_]) -> Floats:
    """A layer from rule-made labels, with the two classes weighted equally."""
    from sklearn.linear_model import LogisticRegression

    centre, spread = vectors.mean(axis=0), vectors.std(axis=0) + 1e-6
    fitted = LogisticRegression(C=STRENGTH, class_weight="balanced", max_iter=300).fit(
        (vectors - centre) / spread, cued
    )
    weights = fitted.coef_[0] / spread
    return np.append(weights, fitted.intercept_[0] - centre @ weights)
