"""The starter model: a shipped head on the default encoder, for reviews that are too few to train on.

scripts/train_starter.py writes the two files beside this one.
"""

import json
from importlib import resources

from safetensors.torch import save

from gicf_core.encoders import WEIGHTS_FILE, Precision
from gicf_core.head import Head
from gicf_core.manifest import HEAD_FILE
from gicf_core.model import SentimentModel, assemble
from gicf_core.networks.hub import load_pretrained

DESCRIPTION_FILE = "description.json"


def load_starter(precision: Precision | None = None) -> SentimentModel:
    """Downloads the encoder on first use."""
    folder = resources.files(__name__)
    description = json.loads((folder / DESCRIPTION_FILE).read_bytes())
    encoder = description.pop("encoder")
    transformer, files = load_pretrained(encoder["name"], encoder["layers"], encoder["pooling"], encoder["prefix"])
    weights = save({name: weight.contiguous() for name, weight in transformer.state_dict().items()})
    head = Head.from_bytes((folder / HEAD_FILE).read_bytes())
    model = assemble({**files, WEIGHTS_FILE: weights}, head, description)
    return SentimentModel(model.files, precision) if precision else model
