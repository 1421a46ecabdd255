"""HDFS for pyarrow, through hdfs-native: the client that deltalake uses too."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from hdfs_native import Client, WriteOptions
from pyarrow import fs


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Raise OSError, as other filesystems do, for the RuntimeError by which the client reports a refusal."""
    try:
        yield
    except RuntimeError as error:
        raise OSError(str(error).strip().partition("\n")[0]) from None


class HdfsHandler(fs.FSSpecHandler):  # type: ignore[misc]
    """The operations of pyarrow's filesystem interface that `Location` uses, carried out by an HDFS client.

    The client's own fsspec adapter would take `#`, `?` and brackets in a name for syntax.
    """

    def __init__(self, authority: str) -> None:
        self.fs = Client(f"hdfs://{authority}" if authority else None)

    def get_type_name(self) -> str:
        """Return the name by which pyarrow describes this filesystem."""
        return "hdfs"

    def get_file_info(self, paths: list[str]) -> list[Any]:
        """Return the type, size and time of change of each path."""
        return [self._info(path) for path in paths]

    @_as_os_errors()
    def get_file_info_selector(self, selector: Any) -> list[Any]:
        """List a folder. A missing one is empty."""
        if self._info(selector.base_dir).type != fs.FileType.Directory:
            return []
        return [_as_file_info(status) for status in self.fs.list_status(selector.base_dir, selector.recursive)]

    @_as_os_errors()
    def create_dir(self, path: str, recursive: bool) -> None:
        """Create a folder, and its parents if `recursive`."""
        self.fs.mkdirs(path, create_parent=recursive)

    @_as_os_errors()
    def move(self, source: str, target: str) -> None:
        """Rename a file, replacing the target."""
        self.fs.rename(source, target, overwrite=True)

    @_as_os_errors()
    def delete_file(self, path: str) -> None:
        """Delete one file."""
        self.fs.delete(path, recursive=False)

    @_as_os_errors()
    def delete_dir(self, path: str) -> None:
        """Delete a folder with all that it holds."""
        self.fs.delete(path, recursive=True)

    @_as_os_errors()
    def open_input_file(self, path: str) -> Any:
        """Open a file for reading at any position."""
        return pa.PythonFile(self.fs.read(path), mode="r")

    @_as_os_errors()
    def open_output_stream(self, path: str, metadata: Any) -> Any:
        """Create or replace a file, and open it for writing."""
        return pa.PythonFile(self.fs.create(path, WriteOptions(overwrite=True)), mode="w")

    @_as_os_errors()
    def _info(self, path: str) -> Any:
        try:
            return _as_file_info(self.fs.get_file_info(path))
        except FileNotFoundError:
            return fs.FileInfo(path, fs.FileType.NotFound)


def _as_file_info(status: Any) -> Any:
    kind = fs.FileType.Directory if status.isdir else fs.FileType.File
    return fs.FileInfo(status.path, kind, size=status.length, mtime_ns=status.modification_time * 1_000_000)
