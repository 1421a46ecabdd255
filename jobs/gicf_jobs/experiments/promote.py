"""`gicf promote`: move an alias to a candidate model, if it beats the holder on the same data."""

from collections.abc import Mapping
from typing import Any

from gicf_core.errors import GicfError, InputError
from gicf_core.metrics import Estimate
from gicf_core.model import SentimentModel
from gicf_jobs.base.showing import show_line, show_table
from gicf_jobs.config import Settings
from gicf_jobs.experiments.head_to_head import contest_on_reviews, contest_on_sentences, find_flips, measure_contest
from gicf_jobs.sources.labelled_sentences import LabelledSentences, read_labelled_sentences
from gicf_jobs.sources.source import Source, open_source
from gicf_jobs.tracking.models import load_model
from gicf_jobs.tracking.registry import Alias
from gicf_jobs.tracking.runs import Result, Run, track


class RefusedPromotionError(GicfError):
    """The alias was not moved. It has its own exit status, so that a script can tell a refusal from a failure."""

    exit_status = 3


def run(settings: Settings, model_name: str, to: str, reviews: str | None, sentences: str | None) -> Result:
    """Try to move the alias `to` to a model, and return the outcome, whether or not it moved."""
    alias = Alias.parse(to)
    if settings.precision != "auto":
        raise InputError("A model is registered and measured in its own precision. Leave precision unset.")
    source = open_source(reviews, settings.input, need_rating=True) if reviews else None
    labelled = read_labelled_sentences(sentences) if sentences else None
    candidate = load_model(model_name)
    with track(settings, "promote", {"model": model_name}, candidate, name=f"promote {alias}") as run:
        result = _promote(candidate, alias, source, labelled, settings, run)
        outcome = "promoted" if result["promoted"] else "refused"
        run.set_tags({"gicf.alias": alias, "gicf.promotion": outcome, "mlflow.runName": f"{outcome} {alias}"})
        logged = result if settings.mlflow.upload_report else _without_sentences(result)
        run.client.log_dict(run.id, logged, "promotion.json")
        return result


def _promote(
    candidate: SentimentModel,
    alias: Alias,
    reviews: Source | None,
    sentences: LabelledSentences | None,
    settings: Settings,
    run: Run,
) -> Result:
    """Measure the candidate and the holder, and register the candidate and move the alias unless it is refused."""
    held_version = alias.holder()
    if held_version and not (reviews or sentences):
        raise InputError(
            f"Version {held_version} holds {alias}. Give --sentences or --reviews to measure both models on."
        )
    holder = load_model(alias.version_uri(held_version)) if held_version else None

    contests = []  # The first one decides.
    if sentences:
        contests.append(contest_on_sentences(candidate, holder, sentences, run))
    if reviews:
        contests.append(contest_on_reviews(candidate, holder, reviews, settings, run))
    measured = [measure_contest(contest, candidate, holder, run) for contest in contests]
    result: Result = {
        "alias": str(alias),
        "model_id": candidate.model_id,
        "holder": {"version": held_version, "model_id": holder.model_id} if holder else None,
        "measured": measured,
        "flips": find_flips(contests[0], candidate, holder) if holder else None,
        "run_id": run.id,
    }

    reason = _reason_to_refuse(alias, candidate, holder, Estimate(**measured[0]["gain"])) if holder else None
    if reason:
        return result | {"promoted": False, "reason": reason}
    version = alias.register(candidate, run)
    if alias.holder() != held_version:
        reason = f"{alias} was moved while the models were being measured. Run this again."
        return result | {"promoted": False, "reason": reason}
    alias.move_to(version)
    roll_back = alias.command_to_restore(held_version)
    return result | {"version": version, "roll_back": roll_back, "promoted": True, "reason": None}


def _reason_to_refuse(alias: Alias, candidate: SentimentModel, holder: SentimentModel, gain: Estimate) -> str | None:
    """Return why the alias should stay, or None if the whole interval of the candidate's gain is above zero."""
    if candidate.model_id == holder.model_id:
        return f"This model already holds {alias}."
    if gain.low > 0:
        return None
    if gain.high < 0:
        return f"The candidate is worse than the holder, so {alias} stays."
    return f"The candidate is not clearly better than the holder, so {alias} stays."


def _without_sentences(result: Result) -> Result:
    """Return the result without its examples of flipped labels, which quote reviews."""
    if result["flips"] is None:
        return result
    return result | {"flips": result["flips"] | {"examples": []}}


def show_promotion(result: Result) -> None:
    """Print what `run` returned: the figures, the labels that would flip, and how to undo a promotion."""
    for measured in result["measured"]:
        show_line(_describe_figures(measured))
    flips = result["flips"]
    if flips:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in flips["counts"].items())
        show_line(f"Labels that would flip, of {flips['sentences']:,} sentences: {kinds or 'none'}.")
        if flips["examples"]:
            rows = [[example["from"], example["to"], example["sentence"]] for example in flips["examples"]]
            show_table(["holder", "candidate", "sentence"], rows)
    if result["promoted"]:
        before = f"version {result['holder']['version']}" if result["holder"] else "nobody"
        show_line(f"{result['alias']} is now version {result['version']}; {before} held it before.", "bold")
        show_line(f"To roll back: {result['roll_back']}")


def _describe_figures(measured: Mapping[str, Any]) -> str:
    line = f"{measured['data']}, {measured['metric']} on {measured['items']:,}: candidate {measured['candidate']:.1%}"
    if "gain" in measured:
        gain = Estimate(**measured["gain"])
        line += f", holder {measured['holder']:.1%}, gain {gain.value:+.1%} ({gain.low:+.1%} to {gain.high:+.1%})"
    return line
