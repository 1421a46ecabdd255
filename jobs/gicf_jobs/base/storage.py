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
from typing import Any
from urllib.parse import quote

from pyarrow import fs

from gicf_core.errors import InputError
from gicf_jobs.base.filesystems import open_root

# Scheme as the user writes it: (Hadoop's name, pyarrow's name).
SCHEMES = {
    "file": ("file", "file"),
    "hdfs": ("hdfs", "hdfs"),
    "s3": ("s3a", "s3"),
    "s3a": ("s3a", "s3"),
    "gs": ("gs", "gs"),
    "abfs": ("abfs", "abfs"),
    "abfss": ("abfss", "abfss"),
}


@dataclass(frozen=True)
class Location:
    """Picklable, so that executors can open what the driver names."""

    scheme: str
    path: str

    @classmethod
    def parse(cls, name: str | os.PathLike[str]) -> Location:
        """What follows the scheme is taken as written: `%20` is not a space. Hadoop does the same."""
        written = re.fullmatch(r"([A-Za-z][\w+.-]*)://(.*)|(file|hdfs|dbfs):(/.*)", os.fspath(name), re.DOTALL)
        if not written:
            return cls("file", os.path.abspath(os.path.expanduser(name)))
        scheme, rest = (written[1] or written[3]).lower(), written[2] or written[4] or ""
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
        """There a folder is only a prefix, and a file appears whole or not at all."""
        return self.scheme in ("s3", "s3a", "gs")

    def __str__(self) -> str:
        return self.path if self.scheme == "file" else f"{self.scheme}://{self.path}"

    def __truediv__(self, child: str) -> Location:
        return Location(self.scheme, f"{self.path}/{child}")

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> Location:
        return Location(self.scheme, self.path.rpartition("/")[0] or "/")

    @property
    def for_spark(self) -> str:
        """The name to give a Spark writer. The scheme is explicit: a cluster's default may be HDFS."""
        return f"{SCHEMES[self.scheme][0]}://{self.path}"

    @property
    def for_delta(self) -> str:
        if self.scheme == "file":
            return Path(self.path).as_uri()
        authority, _, path = self.path.partition("/")
        if (escaped := quote(path, safe="/=")) != path and self.scheme == "hdfs":
            raise InputError(
                f"{self}: on HDFS, deltalake needs a path of only a-z, A-Z, digits and - _ . = characters."
            )
        return f"{self.scheme}://{authority}/{escaped}"

    @property
    def for_spark_reader(self) -> str:
        """The name to give a Spark reader, which takes it for a glob."""
        return "".join(f"\\{char}" if char in "\\[]{}*?" else char for char in self.for_spark)

    def contains(self, other: Location) -> bool:
        """Whether `other` is this location or lies under it."""
        outer, inner = (
            os.path.realpath(each.path) if each.scheme == "file" else each.for_spark for each in (self, other)
        )
        return f"{inner}/".startswith(f"{outer.rstrip('/')}/")

    def path_below(self, folder: Location) -> str:
        """The rest of the path, for a location that was listed or made under `folder`."""
        return self.path[len(folder.path) + 1 :]

    def open_filesystem(self) -> tuple[fs.FileSystem, str]:
        if self.scheme == "file":
            return fs.LocalFileSystem(), self.path
        authority, _, path = self.path.partition("/")
        try:
            filesystem, root = open_root(SCHEMES[self.scheme][1], authority)
        except (OSError, ValueError, RuntimeError) as error:
            hint = " Install gicf's `hdfs` extra." if "libhdfs" in str(error) or "libjvm" in str(error) else ""
            raise InputError(f"Cannot reach {self}: {error}.{hint}") from error
        return filesystem, (root + path).rstrip("/") or "/"

    def info(self) -> fs.FileInfo:
        filesystem, path = self.open_filesystem()
        return filesystem.get_file_info(path)

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def is_folder(self) -> bool:
        return bool(self.info().type == fs.FileType.Directory)

    def entries(self, recursive: bool = False) -> list[tuple[Location, fs.FileInfo]]:
        """What the folder holds, sorted by name; nothing if it does not exist."""
        filesystem, path = self.open_filesystem()
        found = filesystem.get_file_info(fs.FileSelector(path, allow_not_found=True, recursive=recursive))
        found.sort(key=lambda info: info.path)
        return [(self / info.path[len(path) :].lstrip("/"), info) for info in found]

    def parquet_files(self) -> list[Location]:
        return [entry for entry, info in self.entries() if info.is_file and entry.name.endswith(".parquet")]

    def open(self) -> Any:
        """A seekable binary file."""
        filesystem, path = self.open_filesystem()
        return filesystem.open_input_file(path)

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    @contextmanager
    def writing(self) -> Iterator[Any]:
        """A binary stream. It goes under another name first, so that no reader sees half a file."""
        self.parent.make_folder()
        partial = self if self.is_object_store else self.parent / f".{self.name}.{uuid.uuid4().hex}"
        filesystem, path = partial.open_filesystem()
        with filesystem.open_output_stream(path, compression=None) as stream:
            yield stream
        if partial != self:
            partial.move_to(self)

    def write_bytes(self, content: bytes) -> None:
        with self.writing() as stream:
            stream.write(content)

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def write_json(self, value: object) -> None:
        self.write_bytes(json.dumps(value, indent=1).encode())

    def read_files(self) -> dict[str, bytes]:
        """The folder's own files by name."""
        return {entry.name: entry.read_bytes() for entry, info in self.entries() if info.is_file}

    def write_files(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            (self / name).write_bytes(content)

    def make_folder(self) -> None:
        if not self.is_object_store:  # It would mark every parent too, which a role for one prefix may not.
            filesystem, path = self.open_filesystem()
            filesystem.create_dir(path, recursive=True)

    def move_to(self, target: Location) -> None:
        """Move one file, replacing the target."""
        filesystem, path = self.open_filesystem()
        filesystem.move(path, target.open_filesystem()[1])

    def delete(self) -> None:
        filesystem, path = self.open_filesystem()
        with suppress(FileNotFoundError):
            (filesystem.delete_dir if self.is_folder() else filesystem.delete_file)(path)

    def delete_if_empty(self) -> None:
        if self.scheme == "file":  # Fails, where a test and then `delete` would race with another writer.
            with suppress(OSError):
                os.rmdir(self.path)
        elif not self.entries():
            self.delete()

    def new_probe(self) -> Location:
        """An unused name for a trial write, in the nearest folder that exists, so that no folder is left behind."""
        folder = self
        while self.scheme == "file" and not folder.exists():
            folder = folder.parent
        return folder / f".gicf-probe-{uuid.uuid4().hex}"

    def check_not_file(self) -> None:
        try:
            is_file = self.info().is_file
        except OSError as error:
            raise InputError(f"Cannot reach {self}: {error}") from error
        if is_file:
            raise InputError(f"{self} is a file; a folder is needed.")

    def check_writable(self) -> None:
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
