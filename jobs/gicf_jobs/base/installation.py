"""The installed code and versions, for the bundle and the MLflow model to carry elsewhere."""

import zipfile
from collections.abc import Iterator
from importlib import metadata, resources
from importlib.resources.abc import Traversable

from gicf_core.archives import zipped


def package_files(package: str) -> dict[str, bytes]:
    """Return the content of every file of an installed package, by path and in a fixed order.

    They are read through importlib, because under spark-submit the package is inside a zip.
    """
    return dict(_walk(resources.files(package), package))


def _walk(node: Traversable, path: str) -> Iterator[tuple[str, bytes]]:
    if node.is_file():
        yield path, node.read_bytes()
    elif node.name != "__pycache__":
        for child in sorted(node.iterdir(), key=lambda child: child.name):
            yield from _walk(child, f"{path}/{child.name}")


def pinned(name: str) -> str:
    """Return a requirement for exactly the installed version of a package.

    The version's local part is left out, since PyPI has no `torch==2.13.0+cpu`.
    """
    return f"{name}=={metadata.version(name).partition('+')[0]}"


def code_archive() -> bytes:
    """Return a zip of gicf's two packages, from which Python can import them."""
    return zipped(package_files("gicf_core") | package_files("gicf_jobs"), zipfile.ZIP_DEFLATED)
