"""An encoder's files, from a folder or from one commit on the Hugging Face hub. Imports no torch.

A file that an encoder lacks and a file that cannot be fetched just now are kept apart. transformers takes both for
the first, and then goes on with defaults that give other vectors.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any, Literal

from gicf_core.errors import InputError
from gicf_core.languages import ENGLISH_ENCODER, MULTILINGUAL_ENCODER

Pooling = Literal["mean", "cls", "last", "max"]

MODEL_CONFIG_FILE = "config.json"


@dataclass(frozen=True)
class PinnedEncoder:
    """The commit at which gicf uses a default encoder, and the pooling and prefix that this commit expects."""

    revision: str
    pooling: Pooling = "mean"
    prefix: str = ""


PINNED = {
    ENGLISH_ENCODER: PinnedEncoder("ffb93f3bd4047442299a41ebb6fa998a38507c52", prefix="query: "),
    MULTILINGUAL_ENCODER: PinnedEncoder("e8f8c211226b894fcb81acc59f3b34ba3efd5f42"),
    "sentence-transformers/all-MiniLM-L6-v2": PinnedEncoder("1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
}
"""The default encoders: for English, for other languages, and for topics."""


def encoder_revision(name: str) -> str | None:
    """The commit from which the encoder `name` is loaded; None for a folder.

    A default encoder's is pinned. Any other is the head of its main branch, or the cached one if the hub is down.
    """
    if Path(name).is_dir():
        return None
    if name in PINNED:
        return PINNED[name].revision
    return _snapshot_folder(name, "main").name


@dataclass(frozen=True)
class EncoderSource:
    """Where an encoder's files come from. Get one with `EncoderSource.open`."""

    name: str
    revision: str | None
    """None if `name` is a folder."""
    folder: Path
    """The user's folder, or the commit's folder in the hub's cache, which holds the files fetched so far."""

    @classmethod
    def open(cls, name: str) -> "EncoderSource":
        """Settle the commit once, so that all the files come from the same one."""
        revision = encoder_revision(name)
        folder = Path(name) if revision is None else _snapshot_folder(name, revision)
        return cls(name, revision, folder)

    def fetch(self, file_name: str) -> bool:
        """Bring a file into `folder`, and say whether the encoder has it. Raises InputError if that cannot be told."""
        if self.revision is None:
            return (self.folder / file_name).is_file()
        # The hub's cache notes the files that a commit lacks, for use without a network. The client reads no such
        # note, and writes none for a mirror's plain 404.
        absence_note = self.folder.parents[1] / ".no_exist" / self.revision / file_name
        if absence_note.exists():
            return False
        if _download(self.name, self.revision, file_name) is not None:
            return True
        if not absence_note.exists():
            _check_still_served(self.name, self.revision)
        with suppress(OSError):  # The cache may be read-only.
            absence_note.parent.mkdir(parents=True, exist_ok=True)
            absence_note.touch()
        return False

    def optional_json(self, file_name: str) -> Any:
        """The content of a JSON file, or an empty dict if the encoder has no such file."""
        return json.loads((self.folder / file_name).read_bytes()) if self.fetch(file_name) else {}


def cannot_load(name: str, reason: object) -> InputError:
    """The error for an encoder that cannot be loaded, with the first line of a library's `reason`."""
    first_line = str(reason).strip().partition("\n")[0]
    return InputError(
        f"Cannot load the encoder '{name}': {first_line}\n"
        "If the hub is busy or out of reach, try again later. Otherwise check that encoder.name, or the encoder of "
        "the topics, is a Hugging Face model or a folder."
    )


def _snapshot_folder(name: str, revision: str) -> Path:
    """The cache's folder for a branch or commit, which is named after the commit."""
    config = _download(name, revision, MODEL_CONFIG_FILE)
    if config is None:
        raise cannot_load(name, f"there is no such folder, and the hub has no {MODEL_CONFIG_FILE} for it.")
    return config.parent


def _check_still_served(name: str, revision: str) -> None:
    """Raise InputError unless the hub still has this commit. A 404 for all of its files says nothing about one."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        get_hf_file_metadata(hf_hub_url(name, MODEL_CONFIG_FILE, revision=revision))
    except (OSError, ValueError) as error:
        raise cannot_load(name, error) from error


def _download(name: str, revision: str, file_name: str) -> Path | None:
    """The file in the hub's cache, or None if the hub answers 404. The client waits and retries when it is busy."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError

    try:
        return Path(hf_hub_download(name, file_name, revision=revision))
    except (OSError, ValueError) as error:
        answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
        if isinstance(answer, HfHubHTTPError) and answer.response.status_code == HTTPStatus.NOT_FOUND:
            return None
        raise cannot_load(name, answer or error) from error
