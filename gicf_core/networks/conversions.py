"""Converting an encoder to int8 takes many seconds, so the result is kept in the user's cache folder."""

import hashlib
import json
import os
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from pathlib import Path

from gicf_core.archives import unzipped, zipped
from gicf_core.encoders import Files

_CONVERTING_CODE = ("adapters.py", "hub.py", "quantisation.py", "transformer.py")
"""The files of this package that decide a conversion's result."""


def converted_once(inputs: object, convert: Callable[[], Files]) -> Files:
    """What `convert` returns, from the cache if it has run before. `inputs` is all that it depends on, as JSON."""
    key = hashlib.sha256(json.dumps(inputs).encode())
    for name in _CONVERTING_CODE:
        key.update((resources.files("gicf_core.networks") / name).read_bytes())
    cache_folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    cached = cache_folder / "gicf" / "encoders" / f"{key.hexdigest()[:16]}.zip"
    with suppress(OSError, zipfile.BadZipFile):
        return unzipped(cached.read_bytes())
    files = convert()
    if cache_folder.is_absolute():  # A scheduler's user may have no home, or none that it can write to.
        with suppress(OSError):
            _write_whole(cached, zipped(files))
    return files


def _write_whole(path: Path, content: bytes) -> None:
    """Write a file so that another process finds all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.write_bytes(content)
        draft.replace(path)
