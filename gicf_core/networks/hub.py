"""Loading a Hugging Face encoder by name or folder, with the pooling and prefix that it expects.

Pooling and prompts are declared in the files of sentence-transformers. Its whole model is not loaded, since gicf
needs the bare transformer to cut, tune and export.
"""

import json
import re
from pathlib import Path
from typing import Any

from gicf_core.encoders import CONFIG_FILE, Files
from gicf_core.encoders.torch_transformer import transformers_quietly
from gicf_core.encoders.wordpieces import TOKENIZER_FILE
from gicf_core.errors import InputError
from gicf_core.networks.hub_files import PINNED, EncoderSource, Pooling, cannot_load

MAX_WINDOW = 512
"""The most tokens that are read at once: the length that BERT was trained on."""
RESERVED_POSITIONS = 2
"""RoBERTa's family spends this many of its positions on padding."""

_POOLING_FOLDER = "1_Pooling"
_POOLINGS: dict[str, Pooling] = {"mean": "mean", "cls": "cls", "lasttoken": "last", "max": "max"}
"""From the names of sentence-transformers to gicf's."""
_FAMILY_PREFIXES = {r"(?<![a-z0-9])e5(?![a-z0-9])": "query: ", "nomic-embed-text": "classification: "}
"""By a pattern in the encoder's name, for families whose prefix is written only in their model card."""
_OLDER_TOKENIZER_FILES = (
    "added_tokens.json",
    "merges.txt",
    "sentencepiece.bpe.model",
    "spiece.model",
    "spm.model",
    "tokenizer.model",
    "vocab.json",
    "vocab.txt",
)
"""What transformers builds a tokenizer from where there is no tokenizer.json."""


def fetch_config(name: str) -> Any:
    """The encoder's configuration: a quick way to learn that the name is wrong."""
    return _read_config(EncoderSource.open(name))


def load_pretrained(name: str, layers: int | None, pooling: Pooling | None, prefix: str | None) -> tuple[Any, Files]:
    """The transformer, cut to its first `layers`, and the files that describe it without its weights.

    A `pooling` or `prefix` of None stands for the one that the encoder expects.
    """
    source = EncoderSource.open(name)
    config = _read_config(source)
    if layers and layers < config.num_hidden_layers:
        config.num_hidden_layers = layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:layers]
    _fetch_tokenizer(source)
    _fetch_weights(source)
    transformers = transformers_quietly()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source.folder)
        model = transformers.AutoModel.from_pretrained(source.folder, config=config, dtype="float32")
    except (OSError, ValueError) as error:
        raise cannot_load(name, error) from error

    window = min(tokenizer.model_max_length, MAX_WINDOW)
    if hasattr(config, "max_position_embeddings"):
        window = min(window, config.max_position_embeddings - RESERVED_POSITIONS)
    description = {
        "kind": "transformer",
        "precisions": ["float32", "float16", "bfloat16"],
        "name": name if source.revision else Path(name).name,
        "pooling": pooling or _expected_pooling(source),
        "prefix": _expected_prefix(source) if prefix is None else prefix,
        "window": window,
        "size": config.hidden_size,
        "architecture": json.loads(config.to_json_string(use_diff=False)) | {"_name_or_path": ""},
    }
    if source.revision:
        description["revision"] = source.revision
    files = {
        CONFIG_FILE: json.dumps(description).encode(),
        TOKENIZER_FILE: tokenizer.backend_tokenizer.to_str().encode(),
    }
    return model, files


def _read_config(source: EncoderSource) -> Any:
    try:
        config = transformers_quietly().AutoConfig.from_pretrained(source.folder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise cannot_load(source.name, error) from error
    if config.is_encoder_decoder:
        raise InputError(f"'{source.name}' is an encoder-decoder model. Set encoder.name to a plain encoder.")
    return config


def _fetch_tokenizer(source: EncoderSource) -> None:
    """Bring the tokenizer's files into the source's folder. transformers would skip one that fails to download."""
    source.fetch("tokenizer_config.json")
    source.fetch("special_tokens_map.json")
    if not source.fetch(TOKENIZER_FILE):
        for file_name in _OLDER_TOKENIZER_FILES:
            source.fetch(file_name)


def _fetch_weights(source: EncoderSource) -> None:
    """Bring the weights into the source's folder: one file, or an index and the shards that it names."""
    for file_name in ("model.safetensors", "pytorch_model.bin"):
        if source.fetch(file_name):
            return
        index = source.optional_json(f"{file_name}.index.json")
        if index:
            for shard in sorted(set(index["weight_map"].values())):
                source.fetch(shard)
            return


def _expected_pooling(source: EncoderSource) -> Pooling:
    """How the encoder makes one vector from its tokens' vectors. One that gicf cannot follow is refused."""
    if source.revision and source.name in PINNED:
        return PINNED[source.name].pooling
    steps = _pooling_modes(source)
    if any(module["type"].endswith("Dense") for module in source.optional_json("modules.json")):
        steps.append("a Dense layer")
    if len(steps) > 1 or steps[0] not in _POOLINGS:
        raise InputError(
            f"The encoder '{source.name}' makes its vectors with {' and '.join(steps)}, which gicf does not "
            "apply. Choose another, or set encoder.pooling to use its transformer alone."
        )
    return _POOLINGS[steps[0]]


def _pooling_modes(source: EncoderSource) -> list[str]:
    """The modes that the encoder declares. With none, sentence-transformers takes the mean, and so does gicf."""
    if not source.fetch(f"{_POOLING_FOLDER}/config.json"):
        return ["mean"]
    from sentence_transformers.sentence_transformer.modules import Pooling as PoolingModule

    declared = PoolingModule.load_config(str(source.folder), subfolder=_POOLING_FOLDER)
    modes = declared.get("pooling_mode", "mean")
    return [modes] if isinstance(modes, str) else list(modes)


def _expected_prefix(source: EncoderSource) -> str:
    """The text to put before each sentence: the encoder's prompt for classification, its default, or its family's."""
    if source.revision and source.name in PINNED:
        return PINNED[source.name].prefix
    declared = source.optional_json("config_sentence_transformers.json")
    prompts = {task.lower(): prompt for task, prompt in (declared.get("prompts") or {}).items()}
    for task in ("classification", declared.get("default_prompt_name") or ""):
        if prompts.get(task.lower()):
            return str(prompts[task.lower()])
    for family, prefix in _FAMILY_PREFIXES.items():
        if re.search(family, Path(source.name).name.lower()):
            return prefix
    return ""
