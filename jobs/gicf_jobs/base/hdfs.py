"""HDFS for pyarrow, through hdfs-native: the client that deltalake uses too."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
from hdfs_native import Client, WriteOptions
from pyarrow import fs


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """The client reports a refusal or a lost connection as a RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        raise OSError(str(error).strip().partition("\n")[0]) from None


class HdfsHandler(fs.FSSpecHandler):  # type: ignore[misc]
    """Only what `Location` calls. fsspec's own would take `#`, `?` and brackets in a name for syntax."""

    def __init__(self, authority: str) -> None:
        self.fs = Client(f"hdfs://{authority}" if authority else None)

    def get_type_name(self) -> str:
        return "hdfs"

    def get_file_info(self, paths: list[str]) -> list[Any]:
        return [self._info(path) for path in paths]

    @_as_os_errors()
    def get_file_info_selector(self, selector: Any) -> list[Any]:
        if self._info(selector.base_dir).type != fs.FileType.Directory:
            return []
        return [*map(_described, self.fs.list_status(selector.base_dir, selector.recursive))]

    @_as_os_errors()
    def create_dir(self, path: str, recursive: bool) -> None:
        self.fs.mkdirs(path, create_parent=recursive)

    @_as_os_errors()
    def move(self, source: str, target: str) -> None:
        self.fs.rename(source, target, overwrite=True)

    @_as_os_errors()
    def delete_file(self, path: str) -> None:
        self.fs.delete(path, recursive=False)

    @_as_os_errors()
    def delete_dir(self, path: str) -> None:
        self.fs.delete(path, recursive=True)

    @_as_os_errors()
    def open_input_file(self, path: str) -> Any:
        return pa.PythonFile(self.fs.read(path), mode="r")

    @_as_os_errors()
    def open_output_stream(self, path: str, metadata: Any) -> Any:
        return pa.PythonFile(self.fs.create(path, WriteOptions(overwrite=True)), mode="w")

    @_as_os_errors()
    def _info(self, path: str) -> Any:
        try:
            return _described(self.fs.get_file_info(path))
        except FileNotFoundError:
            return fs.FileInfo(path, fs.FileType.NotFound)


def _described(status: Any) -> Any:
    kind = fs.FileType.Directory if status.isdir else fs.FileType.File
    return fs.FileInfo(status.path, kind, size=status.length, mtime_ns=status.modification_time * 1_000_000)
