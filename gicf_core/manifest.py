"""A model's model.json: what the model is, and a checksum of each of its files."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from gicf_core.encoders import CONFIG_FILE, Files
from gicf_core.errors import InputError

FORMAT_VERSION = 3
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
"""The keys that every manifest has, each with its type, or with its own keys if it is a dict."""


def write_manifest(files: Files, description: Mapping[str, object]) -> bytes:
    """The content of model.json: `description`, the format's version and each file's checksum."""
    digests = {name: digest(content) for name, content in files.items()}
    manifest = {**description, "format_version": FORMAT_VERSION, "files": digests}
    return json.dumps(manifest, indent=1, sort_keys=True).encode()


def read_manifest(files: Files) -> dict[str, Any]:
    """Parse a model's model.json. Raises InputError if it is too new, or if it or any file that it lists is damaged."""
    try:
        manifest = dict(json.loads(files[MANIFEST_FILE]))
        version = manifest["format_version"]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The model's {MANIFEST_FILE} is missing or damaged.") from error
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"The model has format version {version}; this gicf reads {FORMAT_VERSION}. Upgrade gicf.")
    required = _MANIFEST_KEYS if version == 1 else _MANIFEST_KEYS | {"cues": dict}
    key = _faulty_key(manifest, required)
    if key:
        raise InputError(f"The model's {MANIFEST_FILE} is damaged: '{key}' is missing or wrong. Copy the model again.")
    for name, expected in manifest["files"].items():
        if name not in files or digest(files[name]) != expected:
            raise InputError(f"The model's {name} is missing or damaged. Copy the whole model folder again.")
    return manifest


def _faulty_key(values: Mapping[str, Any], required: Mapping[str, Any]) -> str | None:
    """The first required key that is missing or has the wrong type, as in "splitter.titles"; None if all is well."""
    for key, expected in required.items():
        is_nested = isinstance(expected, dict)
        if not isinstance(values.get(key), dict if is_nested else expected):
            return key
        inner = _faulty_key(values[key], expected) if is_nested else None
        if inner:
            return f"{key}.{inner}"
    return None


def digest(content: bytes) -> str:
    """The SHA-256 of the content, in hexadecimal."""
    return hashlib.sha256(content).hexdigest()
