"""The encoders that are made for similarity. Converting one takes seconds, so the result is kept on this machine."""

import os
import re
import zipfile
from contextlib import suppress
from functools import lru_cache

from gicf_core.encoders import WEIGHTS_FILE, Encoder, Files, Precision, Runtime, load_encoder, read_config
from gicf_core.neutral import plain_facts
from gicf_core.requests import example_requests
from gicf_jobs.base.archives import unzipped, zipped
from gicf_jobs.base.installation import package_files
from gicf_jobs.base.outputs import folder_state, identity
from gicf_jobs.base.storage import Location

_CONVERTING = r"networks/(hub|transformer|quantisation)|(plain_facts|example_requests)\.txt"
"""The files that decide the result."""


@lru_cache(maxsize=2)
def fetch_encoder(name: str) -> tuple[Files, Precision]:
    code = [content.hex() for path, content in package_files("gicf_core").items() if re.search(_CONVERTING, path)]
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    kept = Location.parse(os.path.abspath(folder)) / f"gicf/encoders/{identity([name, folder_state(name), code])}.zip"
    try:
        files: Files = unzipped(kept.read_bytes())
    except (OSError, zipfile.BadZipFile):
        files = _convert(name)
        if os.path.isabs(folder):  # A scheduler's user may have no home, or none that it can write to.
            with suppress(OSError):
                kept.write_bytes(zipped(files))
    return files, "float32" if WEIGHTS_FILE in files else "int8"


@lru_cache(maxsize=2)
def driver_encoder(name: str) -> Encoder:
    files, precision = fetch_encoder(name)
    return load_encoder(files, Runtime(precision))


def _convert(name: str) -> Files:
    """Its int8 scales come from built-in sentences, so that they are the same on every night."""
    from gicf_core.networks.hub import load_pretrained
    from gicf_core.networks.transformer import TransformerNetwork

    files = TransformerNetwork(*load_pretrained(name, None, None, None), 0, plain_facts() + example_requests()).export()
    is_int8 = "int8" in read_config(files)["precisions"]
    return {name: content for name, content in files.items() if not (is_int8 and name == WEIGHTS_FILE)}
