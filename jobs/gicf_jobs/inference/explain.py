"""The explain job: one review, without Spark."""

from collections.abc import Sequence

from gicf_core.errors import InputError
from gicf_core.languages import MULTILINGUAL_ENCODER, REAL_SHARE, describe_shares, language_shares, share_outside
from gicf_core.model import SentimentModel
from gicf_core.units import Unit
from gicf_jobs.base import console
from gicf_jobs.base.showing import show_line
from gicf_jobs.config import Settings
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.runs import Result

_STYLES = {"positive": "dodger_blue1", "neutral": None, "negative": "dark_orange"}
"""Blue and orange stay apart for colour-blind readers."""
UNREADABLE_SHARE = REAL_SHARE / 2
"""With more of the text than this in languages that the model cannot read, the user is told. A judgement."""


def run(settings: Settings, model_name: str, text: str, unit: Unit) -> Result:
    """Score one review. The result holds its `sentences` or `clauses`, or the columns of the review unit."""
    model = load_model(model_name, settings)
    rows = model.score_reviews([text], unit).drop_columns("review_index").to_pylist()
    if not rows:
        raise InputError("The text holds no sentence.")
    warn_of_languages(model, [text])
    of_unit = rows[0] if unit == "review" else {f"{unit}s": rows}
    return {"model_id": model.model_id, "review_score": rows[0]["review_score"], **of_unit}


def show(result: Result, unit: Unit) -> None:
    """Print what `run` returned: a coloured line for each sentence or clause, or the verdict; then the mean score."""
    if unit == "review":
        counts = ", ".join(f"{name} {result[name]}" for name in ("complaints", "requests", "praises"))
        show_line(f"{result['verdict']:.3f}  verdict, {result['label']}: {counts}", _STYLES[result["label"]])
        if result["main_complaint"]:
            show_line(f"Main complaint: {result['main_complaint']}")
    else:
        for row in result[f"{unit}s"]:
            description = row["kind"] if unit == "clause" else row["label"]
            show_line(f"{row['score']:.3f}  {description:<9} {row[unit]}", _STYLES[row["label"]])
    show_line(f"{result['review_score']:.3f}  review")


def warn_of_languages(model: SentimentModel, texts: Sequence[str]) -> None:
    """Warn if a real part of the texts is in languages that the model cannot read."""
    readable = model.languages()
    if readable is None:
        return
    shares = language_shares(texts)
    if share_outside(shares, readable) <= UNREADABLE_SHARE:
        return
    others = describe_shares({name: share for name, share in shares.items() if name not in readable})
    console.warn(
        f"The model reads {', '.join(readable)}, and some of this text is in other languages ({others}), whose "
        f"scores mean little. Train on such reviews, or with --set encoder.name={MULTILINGUAL_ENCODER}"
    )
