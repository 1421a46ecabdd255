"""A file's bytes as text: compression and encoding."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

import chardet
import pyarrow as pa

from gicf_core.errors import InputError
from gicf_jobs.sources.listing import File

SAMPLE_SIZE = 256 * 1024
"""How much of a file, in bytes or characters, its encoding and layout are judged by. A round number."""
UNDECODABLE = re.compile("[\ud800-\udfff]")
"""Bytes that the encoding cannot hold are decoded to these lone surrogates, so that only their row is lost."""

_BUFFER_BYTES = 64 * 1024
_COMPRESSION_BY_FIRST_BYTES = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_COMPRESSION_BY_FIRST_BYTES |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
# Among all the encodings that chardet knows, a few accents fit several equally well, so it chooses among common ones.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LEGACY = ["cp1252", "mac-roman", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "big5", "cp949"]
_ENCODINGS = _UNICODE + _LEGACY


@contextmanager
def open_bytes(file: File) -> Iterator[BinaryIO]:
    """Open a file's content, decompressed if its first bytes show gzip, zstd or bzip2."""
    with file.location.open() as raw:
        first_bytes = raw.read(8)
        raw.seek(0)
        for magic, compression in _COMPRESSION_BY_FIRST_BYTES.items():
            if first_bytes.startswith(magic):
                yield pa.CompressedInputStream(raw, compression)
                return
        yield raw


@contextmanager
def open_text(file: File, encoding: str) -> Iterator[TextIO]:
    """Open a file as text, without any byte-order mark. LF, CR and CRLF each end a line, and are kept as they are."""
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    with open_bytes(file) as stream:
        buffered = io.BufferedReader(stream, _BUFFER_BYTES)  # type: ignore[type-var]
        yield io.TextIOWrapper(buffered, codec, errors="surrogateescape", newline="")


def detect_encoding(file: File, search_limit: int | None = None) -> str:
    """Return Python's name for the encoding that chardet sees in the file. Plain ASCII is named as UTF-8.

    `search_limit` is how many bytes may be read in search of one that is not ASCII; None for the whole file.
    """
    sample = _sample_beyond_ascii(file, search_limit)
    found = chardet.detect(sample, max_bytes=2 * SAMPLE_SIZE, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
    if found["encoding"] is None:
        raise InputError(f"{file}: not a kind of file that can be read. Use CSV, JSON, xlsx or Parquet.")
    return codecs.lookup(found["encoding"]).name.removesuffix("-sig")


def _sample_beyond_ascii(file: File, search_limit: int | None) -> bytes:
    """Return the file's first block that is not plain ASCII, which says nothing of an encoding; or no bytes.

    The next block comes with it, so that the file's first accent is never cut in half.
    """
    with open_bytes(file) as stream:
        searched_bytes = 0
        while search_limit is None or searched_bytes < search_limit:
            block: bytes = stream.read(SAMPLE_SIZE)
            # ASCII letters in UTF-16 or UTF-32 are ASCII bytes too, with zeros between them.
            if not block or not block.isascii() or b"\0" in block[:4]:
                return block + stream.read(SAMPLE_SIZE)
            searched_bytes += len(block)
    return b""


def describe_encoding(encoding: str, given: str | None) -> str:
    """Name the encoding for the user. Unless they gave it, only one of Unicode's can be told for sure."""
    if given or encoding.startswith("utf"):
        return encoding
    return f"{encoding} (a guess; see input.encoding)"
