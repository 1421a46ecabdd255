"""The encoders that are made for similarity. Converting one takes seconds, so the result is kept on this machine."""

import os
from functools import lru_cache, partial

from gicf_core.encoders import WEIGHTS_FILE, Encoder, Files, Precision, Runtime, load_encoder, read_config
from gicf_core.languages import MULTILINGUAL_ENCODER
from gicf_core.networks.conversions import converted_once
from gicf_core.networks.hub_files import encoder_revision
from gicf_core.text.word_lists import read_lines
from gicf_core.topics.catalogue import RULES_VERSION
from gicf_core.topics.choosing import TOPIC_ENCODER
from gicf_jobs.base.outputs import folder_state, identity
from gicf_jobs.inference.known_vectors import RememberingEncoder


def topic_encoder_state(name: str | None) -> str:
    """Return a hash that changes with the encoder's weights and the topic rules. None means the default encoders."""
    names = [name] if name else [TOPIC_ENCODER, MULTILINGUAL_ENCODER]
    return identity([RULES_VERSION, [_weights_state(each) for each in names]])


def fetch_encoder(name: str) -> tuple[Files, Precision]:
    """Return the files of the converted encoder, which is downloaded and converted if need be, and its precision."""
    files = _converted(name, _weights_state(name))
    return files, "float32" if WEIGHTS_FILE in files else "int8"


def driver_encoder(name: str) -> Encoder:
    """Return the encoder, loaded in this process. It remembers what it has encoded."""
    return _loaded(name, _weights_state(name))


def _weights_state(name: str) -> str | None:
    """Return what changes when the encoder's weights do: its commit on the hub, or the state of its folder."""
    if os.path.isabs(name):  # The folder may be gone, which is fine where a model's stand-in does its work.
        return folder_state(name)
    return folder_state(name) or encoder_revision(name)


@lru_cache(maxsize=2)
def _loaded(name: str, weights_state: str | None) -> Encoder:
    """Load the encoder. `weights_state` is only part of the cache's key."""
    files, precision = fetch_encoder(name)
    return RememberingEncoder(load_encoder(files, Runtime(precision)))


@lru_cache(maxsize=2)
def _converted(name: str, weights_state: str | None) -> Files:
    """Return the converted files from the user's cache folder, where they are put after the first conversion."""
    return converted_once([name, weights_state, _calibration_sentences()], partial(_convert, name))


def _calibration_sentences() -> list[str]:
    """Return the sentences that set the int8 scales. They are built in, so that every run gets the same scales."""
    return read_lines("calibration_sentences")


def _convert(name: str) -> Files:
    """Export the encoder to ONNX. Where int8 is accurate enough, the float32 weights are left out."""
    from gicf_core.networks.hub import load_pretrained
    from gicf_core.networks.transformer import TransformerNetwork

    files = TransformerNetwork(*load_pretrained(name, None, None, None), 0, _calibration_sentences()).export()
    if "int8" in read_config(files)["precisions"]:
        return {path: content for path, content in files.items() if path != WEIGHTS_FILE}
    return files
