"""The starter model: a shipped head on the default encoder, for reviews that are too few to train on.

scripts/train_starter.py writes the two files beside this one.
"""

import json
from importlib import resources

from safetensors.torch import save

from gicf_core.encoders import CONFIG_FILE, WEIGHTS_FILE, Files, read_config
from gicf_core.head import Head
from gicf_core.manifest import HEAD_FILE
from gicf_core.model import SentimentModel, assemble
from gicf_core.networks.hub import load_pretrained
from gicf_core.networks.hub_files import Pooling

DESCRIPTION_FILE = "description.json"


def load_starter() -> SentimentModel:
    """Put the shipped head on its encoder, which is downloaded on first use."""
    folder = resources.files(__name__)
    description = json.loads((folder / DESCRIPTION_FILE).read_bytes())
    chosen = description.pop("encoder")
    encoder = _encoder_files(chosen["name"], chosen["layers"], chosen["pooling"], chosen["prefix"])
    return assemble(encoder, Head.from_bytes((folder / HEAD_FILE).read_bytes()), description)


def _encoder_files(name: str, layers: int, pooling: Pooling, prefix: str) -> Files:
    transformer, files = load_pretrained(name, layers, pooling, prefix)
    weights = {key: weight.contiguous() for key, weight in transformer.state_dict().items()}
    # The revision is pinned in the code. Naming it here too would change the `model_id` that stored tables hold.
    config = read_config(files)
    config.pop("revision", None)
    return {**files, CONFIG_FILE: json.dumps(config).encode(), WEIGHTS_FILE: save(weights)}
