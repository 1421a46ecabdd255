"""From a starter's small files to a tuned encoder, and to the model `starter`. The encoder is downloaded once."""

import json
from functools import partial
from typing import Any

from gicf_core import examples, profile
from gicf_core.cues import CUES_WITH_STARTER
from gicf_core.encoders import CONFIG_FILE, Files, read_config
from gicf_core.head import Head
from gicf_core.manifest import HEAD_FILE, digest
from gicf_core.model import STARTER, SentimentModel, assemble
from gicf_core.networks.conversions import converted_once
from gicf_core.networks.hub_files import encoder_revision
from gicf_core.starter import ADAPTER_FILE, ENGLISH, MULTILINGUAL, NEUTRAL_BAND, STARTERS, Starter
from gicf_core.text.splitting import english_word_lists

CONVERSION_VERSION = 1
"""Raise it with any change to the conversion, here or in `networks/`, that gives `starter` other scores."""
CALIBRATION_EXAMPLES = 300
JOINED_EXAMPLES = 6
"""So many examples set the scales of int8. Some are joined, this many at a time, to stand for long sentences."""


def load_starter() -> SentimentModel:
    """The English starter as a model, in int8."""
    head = starter_head(ENGLISH).with_context()
    encoder = tuned_encoder(ENGLISH)
    description = {
        "preset": STARTER,
        "precision": "int8" if "int8" in read_config(encoder)["precisions"] else "float32",
        "splitter": english_word_lists(),
        "cues": CUES_WITH_STARTER,
        "languages": ["en"],
        "neutral_band": NEUTRAL_BAND,
        "rating_scale": [1.0, 5.0],
        "profile": profile.blank(),
    }
    # Each machine converts the encoder for itself, and rounds a little differently. That must not change `model_id`.
    recipe = [_conversion_inputs(ENGLISH), digest(head.to_bytes()), description]
    return assemble(encoder, head, description | {"recipe": digest(json.dumps(recipe).encode())})


def starter_head(starter: Starter) -> Head:
    """A starter's layers for the logit, for opinions and for requests."""
    return Head.from_bytes(starter.read(HEAD_FILE))


def starter_of(encoder: Files) -> Starter | None:
    """The starter that tuned this encoder, if one did."""
    config = read_config(encoder)
    return STARTERS[config["name"]] if config.get("starter") else None


def tuned_encoder(starter: Starter) -> Files:
    """The files of a starter's encoder, with its adapter applied: the float weights, and the int8 graph."""
    return converted_once(_conversion_inputs(starter), partial(_convert, starter))


def _conversion_inputs(starter: Starter) -> list[Any]:
    weights = [starter.encoder, encoder_revision(starter.encoder), starter.layers, starter.digest()]
    return [CONVERSION_VERSION, *weights, _calibration_sentences(starter)]


def _convert(starter: Starter) -> Files:
    # These import torch, which a cached conversion does without.
    from gicf_core.networks.adapters import apply_adapter
    from gicf_core.networks.hub import load_pretrained
    from gicf_core.networks.transformer import TransformerNetwork

    transformer, files = load_pretrained(starter.encoder, starter.layers, None, None)
    apply_adapter(transformer, starter.read(ADAPTER_FILE))
    config = read_config(files) | {"starter": starter.name, "splits_hashtags": True}
    description = {**files, CONFIG_FILE: json.dumps(config).encode()}
    return TransformerNetwork(transformer, description, 0, _calibration_sentences(starter)).export()


def _calibration_sentences(starter: Starter) -> list[str]:
    """They are built in, so that every corpus gets the same scales, and a sentence the same vector."""
    names = examples.EVERYDAY + (examples.OTHER_LANGUAGES if starter is MULTILINGUAL else ())
    texts = examples.read_examples(names, CALIBRATION_EXAMPLES).texts
    short = texts[::2]
    rest = texts[1::2]
    return short + [" ".join(rest[first : first + JOINED_EXAMPLES]) for first in range(0, len(rest), JOINED_EXAMPLES)]
