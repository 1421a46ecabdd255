"""What spark-submit needs, for a cluster that has gicf's dependencies but not gicf."""

import io
import re
import shlex
import zipfile
from importlib import metadata, resources

from gicf_core.errors import InputError
from gicf_jobs.base.installation import package_files, pinned
from gicf_jobs.base.storage import Location

PACKAGES = ("gicf_core", "gicf_jobs")
ARCHIVE, SCRIPT, REQUIREMENTS = "gicf.zip", "submit.py", "requirements.txt"


def write_bundle(folder: Location, master: str | None) -> str:
    """Returns the start of the spark-submit command."""
    folder.check_not_file()
    if "," in folder.path or "#" in folder.path:
        raise InputError(f"{folder}: spark-submit takes a comma or # in a path for syntax. Choose another folder.")
    if not (folder / ARCHIVE).exists() and any((folder / name).exists() for name in (SCRIPT, REQUIREMENTS)):
        raise InputError(f"{folder} has a {SCRIPT} or {REQUIREMENTS} that is not a bundle's. Choose another folder.")
    folder.check_writable()
    script = (resources.files("gicf_jobs") / "__main__.py").read_bytes()
    folder.write_files({ARCHIVE: _archive(), SCRIPT: script, REQUIREMENTS: _requirements().encode()})
    archive, main = (
        str(file) if file.scheme == "file" else file.for_spark for file in (folder / ARCHIVE, folder / SCRIPT)
    )
    return shlex.join(["spark-submit", *(["--master", master] if master else []), "--py-files", archive, main])


def _archive() -> bytes:
    """Equal code gives equal bytes."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for package in PACKAGES:
            for path, code in package_files(package).items():
                entry = zipfile.ZipInfo(path)
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, code, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _requirements() -> str:
    """Pinned, because a driver and executors with different versions could give different scores."""
    names = [re.split(r"[^\w.-]", each)[0] for each in metadata.requires("gicf") or [] if "extra ==" not in each]
    pins = [pinned(name) for name in names if name != "pyspark"]
    return "\n".join(["# For the driver and every executor. The cluster supplies pyspark.", *pins, ""])
