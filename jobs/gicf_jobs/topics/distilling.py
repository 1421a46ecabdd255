"""A `fast` model's own stand-in for the topic encoder, so that topics do not bring a transformer's cost back."""

from collections.abc import Sequence

from gicf_core.encoders import TOPICS_PART, Files, as_part, part_of, read_config
from gicf_core.languages import seems_english
from gicf_core.model import SentimentModel
from gicf_core.text.vocabulary import Vocabulary
from gicf_core.topics.choosing import encoders_for
from gicf_core.topics.matching import READ_CHARS
from gicf_jobs.topics.encoders import driver_encoder


def distil_topics(sentences: Sequence[str], words: Sequence[str], encoder: str | None) -> Files:
    from gicf_core.networks.word_bag import distil

    name, foreign = encoders_for(sentences, encoder)
    own = [text[:READ_CHARS] for text in sentences if not foreign or seems_english(text)]
    return as_part(distil(driver_encoder(name), name, Vocabulary(words, "literal"), own), TOPICS_PART)


def stand_in(model: SentimentModel, encoder: str) -> Files | None:
    files = part_of(model.files, TOPICS_PART)
    return files if files and read_config(files)["name"] == encoder else None
