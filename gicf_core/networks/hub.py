"""Loading a Hugging Face encoder by name or folder, with the pooling and prefix that it expects."""

import json
import re
from pathlib import Path
from typing import Any, Literal

from gicf_core.encoders import CONFIG_FILE, Files
from gicf_core.encoders.torch_transformer import transformers_quietly
from gicf_core.encoders.wordpieces import TOKENIZER_FILE
from gicf_core.errors import InputError

Pooling = Literal["mean", "cls", "last", "max"]

MAX_WINDOW = 512
# As sentence-transformers declares them: by a name, or by a flag that starts with `pooling_mode_`.
_POOLINGS: dict[str, Pooling] = {"mean": "mean", "cls": "cls", "lasttoken": "last", "max": "max"}
_FLAG_ENDING = r"^pooling_mode_|_tokens?$"
# Families whose prefix is written only in their model card.
_PREFIXES = {r"(?<![a-z0-9])e5(?![a-z0-9])": "query: ", "nomic-embed-text": "classification: "}


def fetch_config(name: str) -> Any:
    """The encoder's configuration: a quick way to learn that the name is wrong."""
    try:
        config = transformers_quietly().AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the encoder '{name}': {str(error).splitlines()[0]}\n"
            "Set encoder.name to a Hugging Face model or a folder, or use --preset paper, which downloads nothing."
        ) from error
    if config.is_encoder_decoder:
        raise InputError(f"'{name}' is an encoder-decoder model. Set encoder.name to a plain encoder.")
    return config


def load_pretrained(name: str, layers: int | None, pooling: Pooling | None, prefix: str | None) -> tuple[Any, Files]:
    """The transformer, cut to its first `layers`, and the files that describe it without its weights."""
    transformers = transformers_quietly()
    config = fetch_config(name)
    if layers and layers < config.num_hidden_layers:
        config.num_hidden_layers = layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[:layers]
    try:
        model = transformers.AutoModel.from_pretrained(name, config=config, dtype="float32")
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the encoder '{name}': {str(error).splitlines()[0]}") from error
    # RoBERTa's family spends two positions on padding.
    positions = getattr(config, "max_position_embeddings", MAX_WINDOW + 2) - 2
    description = {
        "kind": "transformer",
        "precisions": ["float32", "float16", "bfloat16"],
        "name": Path(name).name if Path(name).is_dir() else name,
        "pooling": pooling or _expected_pooling(name),
        "prefix": _expected_prefix(name) if prefix is None else prefix,
        "window": min(tokenizer.model_max_length, positions, MAX_WINDOW),
        "size": config.hidden_size,
        "architecture": json.loads(config.to_json_string(use_diff=False)) | {"_name_or_path": ""},
    }
    files = {
        CONFIG_FILE: json.dumps(description).encode(),
        TOKENIZER_FILE: tokenizer.backend_tokenizer.to_str().encode(),
    }
    return model, files


def _expected_pooling(name: str) -> Pooling:
    declared = _optional_json(name, "1_Pooling/config.json")
    modes = declared.get("pooling_mode") or [
        re.sub(_FLAG_ENDING, "", key) for key, on in declared.items() if on is True and key.startswith("pooling_mode_")
    ]
    modes = [modes] if isinstance(modes, str) else modes or ["mean"]
    dense = ["a Dense layer" for module in _optional_json(name, "modules.json") if module["type"].endswith("Dense")]
    if dense or len(modes) > 1 or modes[0] not in _POOLINGS:
        raise InputError(
            f"The encoder '{name}' makes its vectors with {' and '.join([*modes, *dense[:1]])}, which gicf does not "
            "apply. Choose another, or set encoder.pooling to use its transformer alone."
        )
    return _POOLINGS[modes[0]]


def _expected_prefix(name: str) -> str:
    declared = _optional_json(name, "config_sentence_transformers.json")
    prompts = {key.lower(): prompt for key, prompt in (declared.get("prompts") or {}).items()}
    if prompt := prompts.get("classification") or prompts.get(str(declared.get("default_prompt_name")).lower()):
        return str(prompt)
    return next((prefix for family, prefix in _PREFIXES.items() if re.search(family, Path(name).name.lower())), "")


def _optional_json(name: str, file_name: str) -> Any:
    try:
        path = transformers_quietly().utils.cached_file(name, file_name)
    except OSError:
        return {}
    return json.loads(Path(path).read_bytes())
