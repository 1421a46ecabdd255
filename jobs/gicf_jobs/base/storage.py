"""Files and folders named by a path or URI, reachable from both Spark and Python."""

from __future__ import annotations

import json
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from pyarrow import fs

from gicf_core.errors import InputError
from gicf_jobs.base.filesystems import copy_in_parts_on_s3, open_root

LARGEST_S3_COPY_BYTES = 5 * 10**9
"""S3 moves a file by copying it, and one request copies at most 5 GB."""
# SCHEME://REST, or the short form that Hadoop prints for some schemes, SCHEME:/PATH.
_URI = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*)://(?P<rest>.*)", re.DOTALL)
_SHORT_URI = re.compile(r"(?P<scheme>file|hdfs|dbfs):(?P<rest>/.*)", re.DOTALL)


class SchemeNames(NamedTuple):
    """What each library calls one kind of storage."""

    hadoop: str
    pyarrow: str


SCHEMES = {
    "file": SchemeNames("file", "file"),
    "hdfs": SchemeNames("hdfs", "hdfs"),
    "s3": SchemeNames("s3a", "s3"),
    "s3a": SchemeNames("s3a", "s3"),
    "gs": SchemeNames("gs", "gs"),
    "abfs": SchemeNames("abfs", "abfs"),
    "abfss": SchemeNames("abfss", "abfss"),
}
"""By the scheme that the user writes."""


@dataclass(frozen=True)
class Location:
    """A file or folder on a disk, HDFS or a cloud store. It can be pickled, so executors can open it too."""

    scheme: str
    path: str
    """An absolute path on a disk. Elsewhere it starts with the bucket or the name node."""

    @classmethod
    def parse(cls, name: str | os.PathLike[str]) -> Location:
        """Return the location that a path or URI names. As in Hadoop, a URI is taken as written: `%20` is no space."""
        uri = _URI.fullmatch(os.fspath(name)) or _SHORT_URI.fullmatch(os.fspath(name))
        if not uri:
            return cls("file", os.path.abspath(os.path.expanduser(name)))
        scheme = uri["scheme"].lower()
        rest = uri["rest"]
        if scheme == "dbfs":
            mounted = rest if rest.startswith("/Volumes/") else f"/dbfs{rest}"
            raise InputError(
                f"{name}: only Spark can read dbfs:. For files and folders, give the cloud URI or the mounted path, "
                f"{mounted}. For the table of `gicf rescore`, which no mount can hold, give table:NAME or a cloud URI."
            )
        if scheme not in SCHEMES:
            raise InputError(f"{name}: the scheme '{scheme}' is not supported. Use {', '.join(SCHEMES)}.")
        return cls(scheme, os.path.abspath(rest) if scheme == "file" else rest.rstrip("/"))

    @property
    def is_object_store(self) -> bool:
        """Whether it is on storage where a folder is only a prefix, and a file appears only once it is closed."""
        return self.scheme in ("s3", "s3a", "gs")

    def __str__(self) -> str:
        return self.path if self.scheme == "file" else f"{self.scheme}://{self.path}"

    def __truediv__(self, child: str) -> Location:
        return Location(self.scheme, f"{self.path}/{child}")

    @property
    def name(self) -> str:
        """The last part of the path."""
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> Location:
        """The folder that holds it."""
        return Location(self.scheme, self.path.rpartition("/")[0] or "/")

    @property
    def for_spark(self) -> str:
        """The name to give a Spark writer. The scheme is explicit: a cluster's default may be HDFS."""
        return f"{SCHEMES[self.scheme].hadoop}://{self.path}"

    @property
    def for_delta(self) -> str:
        """The name to give deltalake, which wants a URI with its special characters escaped."""
        if self.scheme == "file":
            return Path(self.path).as_uri()
        authority, _, path = self.path.partition("/")
        escaped = quote(path, safe="/=")
        if escaped != path and self.scheme == "hdfs":
            raise InputError(
                f"{self}: on HDFS, deltalake needs a path of only a-z, A-Z, digits and - _ . = characters."
            )
        return f"{self.scheme}://{authority}/{escaped}"

    @property
    def for_spark_reader(self) -> str:
        """The name to give a Spark reader, with the characters escaped that it would take for a glob."""
        return "".join(f"\\{char}" if char in "\\[]{}*?" else char for char in self.for_spark)

    def contains(self, other: Location) -> bool:
        """Return whether `other` is this location or lies under it."""
        return f"{other._canonical_name()}/".startswith(f"{self._canonical_name().rstrip('/')}/")

    def _canonical_name(self) -> str:
        """Return one spelling for all the names of a place: links are followed, and s3 is written s3a."""
        return os.path.realpath(self.path) if self.scheme == "file" else self.for_spark

    def path_below(self, folder: Location) -> str:
        """Return the path relative to `folder`, for a location that was listed or made under it."""
        return self.path[len(folder.path) + 1 :]

    def open_filesystem(self) -> tuple[fs.FileSystem, str]:
        """Return pyarrow's filesystem for this location, and the path by which that filesystem knows it."""
        if self.scheme == "file":
            return fs.LocalFileSystem(), self.path
        authority, _, path = self.path.partition("/")
        try:
            filesystem, root = open_root(SCHEMES[self.scheme].pyarrow, authority)
        except (OSError, ValueError, RuntimeError) as error:
            hint = " Install gicf's `hdfs` extra." if "libhdfs" in str(error) or "libjvm" in str(error) else ""
            raise InputError(f"Cannot reach {self}: {error}.{hint}") from error
        return filesystem, (root + path).rstrip("/") or "/"

    def info(self) -> fs.FileInfo:
        """Return its type, size and time of change. The type of one that is missing is `NotFound`."""
        filesystem, path = self.open_filesystem()
        return filesystem.get_file_info(path)

    def exists(self) -> bool:
        """Return whether a file or a folder is there."""
        return bool(self.info().type != fs.FileType.NotFound)

    def is_folder(self) -> bool:
        """Return whether a folder is there. On an object store, that is a prefix of some object."""
        return bool(self.info().type == fs.FileType.Directory)

    def entries(self, recursive: bool = False) -> list[tuple[Location, fs.FileInfo]]:
        """Return the folder's files and subfolders, sorted by name. A missing folder has none."""
        filesystem, path = self.open_filesystem()
        found = filesystem.get_file_info(fs.FileSelector(path, allow_not_found=True, recursive=recursive))
        found.sort(key=lambda info: info.path)
        return [(self / info.path[len(path) :].lstrip("/"), info) for info in found]

    def file_paths(self) -> list[str]:
        """Return the relative paths of all the files under this folder, at any depth."""
        return [entry.path_below(self) for entry, info in self.entries(recursive=True) if info.is_file]

    def parquet_files(self) -> list[Location]:
        """Return the `.parquet` files that lie directly in this folder."""
        return [entry for entry, info in self.entries() if info.is_file and entry.name.endswith(".parquet")]

    def open(self) -> Any:
        """Open it for reading, as a binary file that can seek."""
        filesystem, path = self.open_filesystem()
        return filesystem.open_input_file(path)

    def read_bytes(self) -> bytes:
        """Return the whole file's content."""
        with self.open() as file:
            return bytes(file.read())

    @contextmanager
    def writing(self) -> Iterator[Any]:
        """Yield a binary stream whose content becomes this file when the block ends. Half a file is never left.

        It is written under a hidden name and then renamed, except on an object store, which needs no such step.
        """
        self.parent.make_folder()
        partial = self if self.is_object_store else self.parent / f".{self.name}.{uuid.uuid4().hex}"
        filesystem, path = partial.open_filesystem()
        stream = filesystem.open_output_stream(path, compression=None)
        try:
            yield stream
        except BaseException:
            with suppress(OSError):  # pyarrow cannot abandon an upload: closing it stores what was written so far.
                stream.close()
                partial.delete()
            raise
        stream.close()
        if partial != self:
            partial.move_to(self)

    def write_bytes(self, content: bytes) -> None:
        """Create or replace the file in one step."""
        with self.writing() as stream:
            stream.write(content)

    def read_json(self) -> Any:
        """Return the value in a JSON file."""
        return json.loads(self.read_bytes())

    def write_json(self, value: object) -> None:
        """Create or replace a JSON file in one step."""
        self.write_bytes(json.dumps(value, indent=1).encode())

    def read_files(self) -> dict[str, bytes]:
        """Return the content, by name, of the files that lie directly in this folder."""
        return {entry.name: entry.read_bytes() for entry, info in self.entries() if info.is_file}

    def write_files(self, files: Mapping[str, bytes]) -> None:
        """Write each content into this folder, under its name."""
        for name, content in files.items():
            (self / name).write_bytes(content)

    def make_folder(self) -> None:
        """Create this folder and its parents, if they are missing and the storage has folders."""
        if not self.is_object_store:  # pyarrow would write markers above the prefix that a role is allowed.
            filesystem, path = self.open_filesystem()
            filesystem.create_dir(path, recursive=True)

    def move_to(self, target: Location) -> None:
        """Move one file within its storage, replacing the target."""
        filesystem, path = self.open_filesystem()
        _, target_path = target.open_filesystem()
        is_on_s3 = SCHEMES[self.scheme].pyarrow == "s3"
        if is_on_s3 and (self.info().size or 0) > LARGEST_S3_COPY_BYTES:
            copy_in_parts_on_s3(path, target_path)
            filesystem.delete_file(path)
        else:
            filesystem.move(path, target_path)

    def delete(self) -> None:
        """Delete the file, or the folder with all that it holds. It is no error if there is none."""
        filesystem, path = self.open_filesystem()
        with suppress(FileNotFoundError):
            if self.is_folder():
                filesystem.delete_dir(path)
            else:
                filesystem.delete_file(path)

    def delete_if_empty(self) -> None:
        """Delete this folder if it holds nothing."""
        if self.scheme == "file":  # rmdir checks and deletes in one step, so it cannot take another writer's new file.
            with suppress(OSError):
                os.rmdir(self.path)
        elif not self.entries():
            self.delete()

    def new_probe(self) -> Location:
        """Return an unused name for a trial write. It is in the nearest folder that exists, so none is left behind."""
        folder = self
        while self.scheme == "file" and not folder.exists():
            folder = folder.parent
        return folder / f".gicf-probe-{uuid.uuid4().hex}"

    def check_not_file(self) -> None:
        """Refuse this location as a folder if a file is there, or if its storage cannot be reached."""
        try:
            is_file = self.info().is_file
        except OSError as error:
            raise InputError(f"Cannot reach {self}: {error}") from error
        if is_file:
            raise InputError(f"{self} is a file; a folder is needed.")

    def check_writable(self) -> None:
        """Refuse this folder if a trial write to it fails."""
        try:
            probe = self.new_probe()
            probe.write_bytes(b"")
            probe.delete()
        except OSError as error:
            raise InputError(f"Cannot write to {self}: {error}") from error

    def check_can_hold_delta_table(self) -> None:
        """Refuse a mount of cloud storage, such as Databricks' /dbfs and /Volumes, for a Delta table.

        On a disk deltalake commits by making a hard link, which such mounts lack. Call `check_writable` first.
        """
        if self.scheme != "file":
            return
        probe = self.new_probe()
        link = self.new_probe()
        probe.write_bytes(b"")
        try:
            os.link(probe.path, link.path)
        except OSError as error:
            raise InputError(
                f"{self} cannot hold a Delta table: a commit needs hard links, which mounts such as /dbfs and /Volumes "
                f"lack ({error.strerror}). Give --output table:NAME, or a cloud URI such as s3://BUCKET/PATH."
            ) from None
        finally:
            probe.delete()
            link.delete()
