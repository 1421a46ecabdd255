"""A few named files as one zip in memory."""

import io
import zipfile
from collections.abc import Mapping


def zipped(files: Mapping[str, bytes], compression: int = zipfile.ZIP_STORED) -> bytes:
    """Return a zip of the files, which are given by name. Equal files give equal bytes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, file in files.items():
            entry = zipfile.ZipInfo(name)  # Its date is a fixed one.
            entry.external_attr = 0o644 << 16  # Unix permissions: readable by all.
            archive.writestr(entry, file, compression)
    return content.getvalue()


def unzipped(content: bytes) -> dict[str, bytes]:
    """Return the content of each file in a zip, by name."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
