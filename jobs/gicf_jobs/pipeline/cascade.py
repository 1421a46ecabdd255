"""With `cascade.share`, the last part of the train job: the full model and its student become one."""

from dataclasses import asdict, replace
from itertools import islice
from typing import Any

import numpy as np
from safetensors.numpy import save
from threadpoolctl import threadpool_limits

from gicf_core import neutral, profile
from gicf_core.encoders import CASCADE_FILE, QUICK_PART, as_part
from gicf_core.encoders.cascade import QuickEncoder, costs_of
from gicf_core.manifest import HEAD_FILE, MANIFEST_FILE
from gicf_core.model import assemble
from gicf_core.selection import check_head, choose_head
from gicf_core.text.columns import as_column
from gicf_jobs.base import console
from gicf_jobs.base.drafts import Draft
from gicf_jobs.pipeline.context import Context, Job
from gicf_jobs.pipeline.embed import VALIDATION_LIMITS
from gicf_jobs.pipeline.pools import TRAINING, VALIDATION, Row, as_batch, read_pool
from gicf_jobs.pipeline.train import corpus_weights

FULL_FOLDER, STUDENT_FOLDER = "full", "student"
POOL_REVIEWS = VALIDATION_LIMITS[1]
_COLUMNS = ["label", "size", "vectors", "sentences"]


def inputs(context: Context) -> dict[str, Any]:
    return {name: context.done[name]["identity"] for name in ("full", "student")} | context.settings.public("cascade.")


def run(context: Context, draft: Draft) -> dict[str, Any]:
    from gicf_core.networks.routing import fit_doubts, fit_guesses

    full, share = context.teacher, context.settings.cascade.share
    assert full and share
    student = context.done["student"].read_files("files")
    taught, held = (
        [row for pool in pools for row in islice(read_pool(context.done["embed"], pool, _COLUMNS), POOL_REVIEWS)]
        for pools in (TRAINING, VALIDATION)
    )
    head, band, validation = full.head, full.neutral_band, as_batch(held)
    taught_texts, texts = _sentences(taught), as_column(_sentences(held))
    with threadpool_limits(1):
        router = fit_guesses(student, taught_texts, as_batch(taught).features, head)
        quick, costs = QuickEncoder(student, router.words).encode(texts), costs_of(texts)
        router = fit_doubts(router, quick, costs, validation.features, head, band, share)

    doubtful = router.doubts(quick, costs) > 0
    mixed = replace(validation, features=np.where(doubtful[:, None], validation.features, router.guesses(quick)))
    choose_head([check := check_head(head, mixed)])
    exact, scores = (full.in_context(head.read(each.features), texts, each.sizes) for each in (validation, mixed))
    agreement = np.mean(neutral.classify(exact, band) == (labels := neutral.classify(scores, band)))
    spread = profile.describe(texts.to_pylist(), scores, corpus_weights(context, validation))
    files = {name: content for name, content in full.files.items() if name not in (MANIFEST_FILE, HEAD_FILE)}
    layers = {name: np.ascontiguousarray(layer) for name, layer in vars(router).items()}
    model = assemble(
        {**files, **as_part(student, QUICK_PART), CASCADE_FILE: save(layers)}, head, full.manifest | {"profile": spread}
    )
    draft.folder.write_files(model.files)
    console.say(
        f"Cascade: the transformer reads {doubtful.mean():.0%} of the validation sentences, and "
        f"{agreement:.1%} of all get the full model's label."
    )
    verdicts = full.verdicts(head.read(mixed.features), texts, mixed.sizes)
    own = asdict(check) | {
        "coverage": np.mean(labels != neutral.NEUTRAL),
        "verdict_accuracy": np.mean((verdicts > 0.5) == (mixed.labels > 0.5)),
        "cascade_agreement": agreement,
    }
    metrics = {name: value for name, value in context.done["full"]["metrics"].items() if name.startswith("train.")}
    return {"identity": model.model_id, "metrics": metrics | {f"validation.{name}": float(own[name]) for name in own}}


def _sentences(rows: list[Row]) -> list[str]:
    return [sentence for row in rows for sentence in row["sentences"]]


JOB = Job("train", "model", inputs, run)
