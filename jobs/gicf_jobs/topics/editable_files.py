"""The files of a topics folder that people edit. They are no part of a draft, since publishing one replaces files."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

from gicf_jobs.base.outputs import Output, identity
from gicf_jobs.base.storage import Location


@dataclass(frozen=True)
class EditableFile:
    """A file as it was when a run read it. Someone may save it again while the run works."""

    location: Location
    content: bytes | None
    """None if there was no such file."""

    @classmethod
    def read(cls, location: Location) -> Self:
        """Read the file as it is now."""
        return cls(location, location.read_bytes() if location.exists() else None)

    def write_unless_saved_since(self, content: bytes) -> bool:
        """Replace the file. If someone has changed it since it was read, leave it and return False."""
        if self.read(self.location) != self:
            return False
        if content != self.content:
            self.location.write_bytes(content)
        return True


def content_identity(content: bytes) -> str:
    """Return the short hash by which a record knows a file's content."""
    return identity(content.hex())


def leave_out_of_publishing(folder: Location, names: Collection[str]) -> None:
    """Make sure that the folder has a record, which marks it as gicf's, and that the record lists none of these files.

    Publishing deletes the files that the old record lists, and earlier releases listed topics.yaml.
    """
    record = Output.read(folder)
    if record is None:
        Output(folder, "topics", {}, None, []).write()
    elif set(names) & set(record.files):
        replace(record, files=[path for path in record.files if path not in names]).write()
