"""A model's model.json: what the model is, and a checksum of each of its files."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from gicf_core.encoders import CONFIG_FILE, Files
from gicf_core.errors import InputError

FORMAT_VERSION = 2
MANIFEST_FILE = "model.json"
HEAD_FILE = "head.safetensors"
_MANIFEST_KEYS = {
    "preset": str,
    "precision": str,
    "neutral_band": float | int,
    "rating_scale": list,
    "splitter": dict.fromkeys(("titles", "abbreviations", "lettered", "starters", "suffixes"), list),
    "profile": {"score_histogram": list, "common_words": str, "common_word_share": float | int},
    "files": dict.fromkeys((HEAD_FILE, CONFIG_FILE), str),
}


def write_manifest(files: Files, description: Mapping[str, object]) -> bytes:
    digests = {name: digest(content) for name, content in files.items()}
    return json.dumps(
        {**description, "format_version": FORMAT_VERSION, "files": digests}, indent=1, sort_keys=True
    ).encode()


def read_manifest(files: Files) -> dict[str, Any]:
    try:
        manifest = dict(json.loads(files[MANIFEST_FILE]))
        version = manifest["format_version"]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The model's {MANIFEST_FILE} is missing or damaged.") from error
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"The model has format version {version}; this gicf reads {FORMAT_VERSION}. Upgrade gicf.")
    if key := _faulty_key(manifest, _MANIFEST_KEYS | ({"cues": dict} if version > 1 else {})):
        raise InputError(f"The model's {MANIFEST_FILE} is damaged: '{key}' is missing or wrong. Copy the model again.")
    for name, expected in manifest["files"].items():
        if name not in files or digest(files[name]) != expected:
            raise InputError(f"The model's {name} is missing or damaged. Copy the whole model folder again.")
    return manifest


def _faulty_key(values: Any, kinds: Mapping[str, Any]) -> str | None:
    for key, kind in kinds.items():
        if not isinstance(values.get(key), dict if isinstance(kind, dict) else kind):
            return key
        if isinstance(kind, dict) and (inner := _faulty_key(values[key], kind)):
            return f"{key}.{inner}"
    return None


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
