"""A file's bytes as text: compression and encoding."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

import pyarrow as pa

from gicf_core.errors import InputError
from gicf_jobs.sources.listing import File

SAMPLE_SIZE = 256 * 1024
# Bytes that the encoding cannot hold are decoded to lone surrogates, so that only their row is lost.
UNDECODABLE = re.compile("[\ud800-\udfff]")

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_COMPRESSIONS |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LEGACY = ["cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "big5", "euc_kr"]
_WESTERN = ["cp1252", "mac_roman"]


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
        sample = stream.read(SAMPLE_SIZE)
        if marked := next((name for mark, name in _MARKS.items() if sample.startswith(mark)), None):
            return marked
        for name, high_bytes in (("utf-16-le", sample[1::2]), ("utf-16-be", sample[0::2])):
            if high_bytes.count(0) > max(sample.count(0) * 0.9, len(sample) / 8):
                return name
        if len(re.findall(rb"[\x01-\x08\x0e-\x19]", sample)) > max(20, len(sample) / 20):
            raise InputError(f"{file}: not a kind of file that can be read. Use CSV, JSON, xlsx or Parquet.")
        searched = len(sample)
        while sample and sample.isascii() and (search_limit is None or searched < search_limit):
            sample = stream.read(SAMPLE_SIZE)
            searched += len(sample)
        sample += stream.read(SAMPLE_SIZE)

    as_utf8 = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(sample, len(sample) < SAMPLE_SIZE)
    invalid = len(UNDECODABLE.findall(as_utf8))
    valid = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - invalid
    return "utf-8" if valid >= invalid else _legacy_encoding(sample)


def describe_encoding(encoding: str, given: str | None) -> str:
    """Only Unicode's encodings can be told for sure."""
    return encoding if given or encoding.startswith("utf") else f"{encoding} (a guess; see input.encoding)"


def _legacy_encoding(sample: bytes) -> str:
    runs = re.findall(rb"[\x80-\xff]+", sample)
    if sum(len(run) for run in runs if len(set(run)) > 2) < sum(map(len, runs)) / 2:
        # Accents and quotes scattered through Latin text, where statistical detectors guess wildly.
        return max(_WESTERN, key=lambda name: _plausibility(sample.decode(name, "replace"), name))

    from charset_normalizer import from_bytes

    lines = b"\n".join(line for line in sample.splitlines()[:-1] or [sample] if not line.isascii())
    best = from_bytes(lines or sample, cp_isolation=_LEGACY).best()
    return codecs.lookup(best.encoding).name if best else "cp1252"


def _plausibility(text: str, encoding: str) -> float:
    """How many characters beyond ASCII stand where they would in Western prose."""
    fitting = re.findall(r"(?<=[A-Za-z])[ß-öø-ÿ]|[ß-öø-ÿ](?=[a-z])|[\xa0‘’“”–—…£€]", text)
    # Windows' is by far the commonest, so another must fit much better.
    return 2 * len(fitting) + 1 if encoding == "cp1252" else len(fitting)
