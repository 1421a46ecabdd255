"""A file's bytes as text: compression and encoding."""

import codecs
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

import chardet
import pyarrow as pa

from gicf_core.errors import InputError
from gicf_jobs.sources.listing import File

SAMPLE_SIZE = 256 * 1024
# Bytes that the encoding cannot hold are decoded to lone surrogates, so that only their row is lost.
UNDECODABLE = re.compile("[\ud800-\udfff]")

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_COMPRESSIONS |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
# Among all that chardet knows, a few accents fit several encodings equally well.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LEGACY = ["cp1252", "mac-roman", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "big5", "cp949"]


@contextmanager
def open_bytes(file: File) -> Iterator[BinaryIO]:
    with file.location.open() as raw:
        start = raw.read(8)
        raw.seek(0)
        compression = next((name for magic, name in _COMPRESSIONS.items() if start.startswith(magic)), None)
        yield pa.CompressedInputStream(raw, compression) if compression else raw


@contextmanager
def open_text(file: File, encoding: str) -> Iterator[TextIO]:
    """Line ends are kept as they are, and any of the three kinds ends a line."""
    with open_bytes(file) as stream:
        codec = "utf-8-sig" if encoding == "utf-8" else encoding
        yield io.TextIOWrapper(io.BufferedReader(stream, 1 << 16), codec, "surrogateescape", newline="")  # type: ignore[type-var]


def detect_encoding(file: File, search_limit: int | None) -> str:
    """Judge by the first bytes that are not ASCII, however far in, up to `search_limit`."""
    with open_bytes(file) as stream:
        sample, searched = stream.read(SAMPLE_SIZE), SAMPLE_SIZE
        while (
            sample.isascii()
            and b"\0" not in sample
            and searched < (search_limit or math.inf)
            and (more := stream.read(SAMPLE_SIZE))
        ):
            sample, searched = more, searched + len(more)
        sample += stream.read(SAMPLE_SIZE)
    # chardet gives UTF-8 up at one damaged byte, which would garble every other row.
    text = sample.decode("utf-8", "ignore")
    accents, damaged_bytes = len(text) - len(text.encode("ascii", "ignore")), len(sample) - len(sound := text.encode())
    if accents > damaged_bytes:
        sample = sound
    known = [*_UNICODE, *_LEGACY]
    found = chardet.detect(sample, max_bytes=3 * SAMPLE_SIZE, include_encodings=known, no_match_encoding="utf-8")
    if not found["encoding"]:
        raise InputError(f"{file}: not a kind of file that can be read. Use CSV, JSON, xlsx or Parquet.")
    return codecs.lookup(found["encoding"]).name.removesuffix("-sig")


def describe_encoding(encoding: str, given: str | None) -> str:
    """Only Unicode's encodings can be told for sure."""
    return encoding if given or encoding.startswith(("utf", "ascii")) else f"{encoding} (a guess; see input.encoding)"
