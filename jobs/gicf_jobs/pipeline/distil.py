"""For `fast`, the first part of the train job: the model's stand-in for the topic encoder."""

from typing import Any

from gicf_core.encoders import read_config
from gicf_jobs.base.drafts import Draft
from gicf_jobs.base.outputs import folder_state, identity
from gicf_jobs.pipeline.context import Context, Job
from gicf_jobs.pipeline.pools import Share, thin, training_pools
from gicf_jobs.topics.distilling import distil_topics

REVIEWS, SENTENCES_A_REVIEW = 4_000, 4


def inputs(context: Context) -> dict[str, Any]:
    name = context.settings.topics.encoder
    return {"pretrain": context.done["pretrain"]["identity"], "topics.encoder": [name, name and folder_state(name)]}


def run(context: Context, draft: Draft) -> dict[str, Any]:
    prepared, student = context.done["prepare"], context.done["pretrain"].read_files("files")
    rows = next(Share().balanced(prepared, training_pools(prepared["reviews"]), ["sentences"], REVIEWS))
    sentences = list(dict.fromkeys(each for row in rows for each in thin(row["sentences"], SENTENCES_A_REVIEW)))
    draft.folder.write_files(distil_topics(sentences, read_config(student)["words"], context.settings.topics.encoder))
    return {"identity": identity(draft.inputs), "metrics": {"distil.sentences": len(sentences)}}


JOB = Job("distil", "topic_encoder", inputs, run)
