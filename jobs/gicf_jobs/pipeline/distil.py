"""The distil step: a quick stand-in for the topic encoder, so that a CNN model assigns topics without a transformer."""

from gicf_core.encoders import read_config
from gicf_jobs.base.drafts import Draft
from gicf_jobs.base.outputs import identity
from gicf_jobs.pipeline.context import Context
from gicf_jobs.pipeline.pools import balanced_sample, thin
from gicf_jobs.pipeline.steps import Inputs, Step, Summary, identities
from gicf_jobs.topics.distilling import distil_topics
from gicf_jobs.topics.encoders import topic_encoder_state

# The stand-in learns from this many sentences of each of this many reviews. Round numbers, with no record of tuning.
SENTENCES_A_REVIEW = 4
REVIEWS = 4_000


def step() -> Step:
    """The distil step. It shares the vocabulary of the pretrain step's CNN, and the train step adds it to the model."""
    return Step(
        job="distil", folder="topic_encoder", command="train", inputs=_inputs, environment=_encoder_state, run=_distil
    )


def _inputs(context: Context) -> Inputs:
    return identities(context, "prepare", "pretrain") | context.settings.public("topics.encoder")


def _encoder_state(context: Context) -> Inputs:
    return {"topics.encoder.state": topic_encoder_state(context.settings.topics.encoder)}


def _distil(context: Context, draft: Draft) -> Summary:
    """Fit the stand-in to the topic encoder's vectors for a sample of the training sentences, and write it."""
    rows = balanced_sample(context.done["prepare"], ["sentences"], REVIEWS)
    sampled = [sentence for row in rows for sentence in thin(row["sentences"], SENTENCES_A_REVIEW)]
    sentences = list(dict.fromkeys(sampled))
    words = read_config(context.done["pretrain"].read_files("files"))["words"]
    draft.folder.write_files(distil_topics(sentences, words, context.settings.topics.encoder))
    return {"identity": identity(draft.inputs), "metrics": {"distil.sentences": len(sentences)}}
