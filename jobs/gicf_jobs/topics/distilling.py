"""A model's own stand-in for the topic encoder, so that topics do not bring back a transformer's cost."""

from collections.abc import Sequence

from gicf_core.encoders import TOPICS_PART, Files, as_part, part_of, read_config
from gicf_core.languages import seems_english
from gicf_core.model import SentimentModel
from gicf_core.text.vocabulary import Vocabulary
from gicf_core.topics.choosing import encoders_for
from gicf_core.topics.vectors import READ_CHARS
from gicf_jobs.topics.encoders import driver_encoder


def distil_topics(sentences: Sequence[str], words: Sequence[str], encoder: str | None) -> Files:
    """Fit vectors for `words` whose sums imitate the topic encoder on `sentences`, as a part for a model."""
    from gicf_core.networks.word_bag import distil

    name, foreign_encoder = encoders_for(sentences, encoder)
    if foreign_encoder:  # It will take what is not in English.
        sentences = [text for text in sentences if seems_english(text)]
    openings = [text[:READ_CHARS] for text in sentences]
    return as_part(distil(driver_encoder(name), name, Vocabulary(words, "literal"), openings), TOPICS_PART)


def stand_in(model: SentimentModel, encoder: str) -> Files | None:
    """Return the files of the model's stand-in for that encoder, or None if it has none for it."""
    files = part_of(model.files, TOPICS_PART)
    return files if files and read_config(files)["name"] == encoder else None
