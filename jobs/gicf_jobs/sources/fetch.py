"""Downloading the public corpora that the paper used."""

import http.client
import io
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any
from urllib.request import urlopen

import pyarrow as pa
import pyarrow.parquet as pq

from gicf_core.errors import GicfError, InputError
from gicf_jobs.base import console
from gicf_jobs.base.storage import Location

TIMEOUT_S = 30
_REVIEW = re.compile(r"aclImdb/(train|test)/(pos|neg)/(\d+)_(\d+)\.txt")
_FILM_LIST = re.compile(r"aclImdb/(train|test)/urls_(pos|neg)\.txt")
_UCI_FILES = ("amazon_cells_labelled.txt", "imdb_labelled.txt", "yelp_labelled.txt")


def _unpack_imdb(archive: IO[bytes]) -> dict[str, bytes]:
    """Two Parquet files in place of 50,000 small ones. Nothing is extracted by the archive's own names."""
    reviews, films = {}, {}
    with tarfile.open(fileobj=archive, mode="r|gz") as members:
        for member in members:
            review, film_list = _REVIEW.fullmatch(member.name), _FILM_LIST.fullmatch(member.name)
            if (review or film_list) and (content := members.extractfile(member) if member.isfile() else None):
                text = content.read().decode()
                if review:
                    reviews[review[1], review[2], int(review[3]), int(review[4])] = text
                elif film_list:
                    films[film_list[1], film_list[2]] = dict(enumerate(re.findall(r"tt\d+", text)))
    rows: dict[str, list[dict[str, Any]]] = {}
    for (split, side, number, rating), text in sorted(reviews.items()):
        row = {"review_id": f"{split}/{side}/{number}_{rating}", "text": text, "rating": rating}
        rows.setdefault(split, []).append({**row, "movie_id": films.get((split, side), {}).get(number)})
    files = {}
    for split in ("train", "test"):
        pq.write_table(pa.Table.from_pylist(rows[split]), table := io.BytesIO(), row_group_size=5_000)
        files[f"{split}.parquet"] = table.getvalue()
    return files


def _unpack_uci(archive: IO[bytes]) -> dict[str, bytes]:
    with zipfile.ZipFile(archive) as members:
        paths = {path.rpartition("/")[2]: path for path in members.namelist()}
        return {name: members.read(paths[name]) for name in _UCI_FILES}


@dataclass(frozen=True)
class Corpus:
    url: str
    unpack: Callable[[IO[bytes]], dict[str, bytes]]
    credit: str


CORPORA = {
    "imdb": Corpus(
        "https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz", _unpack_imdb, "Maas et al., 2011"
    ),
    "uci": Corpus(
        "https://archive.ics.uci.edu/static/public/331/sentiment+labelled+sentences.zip",
        _unpack_uci,
        "Kotzias et al., 2015",
    ),
}


def fetch_corpus(name: str, folder: Location, url: str | None = None) -> list[Location]:
    if name not in CORPORA:
        raise InputError(f"There is no corpus '{name}'. Choose {' or '.join(CORPORA)}.")
    folder.check_writable()
    corpus = CORPORA[name]
    url = url or corpus.url
    with tempfile.TemporaryFile() as archive:
        _download(url, archive)
        archive.seek(0)
        try:
            files = corpus.unpack(archive)
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, KeyError, UnicodeError) as error:
            raise GicfError(f"{url} is not the {name} archive, or is damaged ({error!r}).") from None
    for file_name, content in files.items():
        if (folder / file_name).exists() and (folder / file_name).read_bytes() != content:
            raise InputError(f"{folder / file_name} exists with other content. Choose another folder.")
    folder.write_files(files)
    console.say(f"Wrote {', '.join(files)} to {folder}. The data is from {corpus.credit}; cite them if you use it.")
    return [folder / file_name for file_name in files]


def _download(url: str, target: IO[bytes]) -> None:
    try:
        with urlopen(url, timeout=TIMEOUT_S) as response, console.progress("Downloading") as show:
            size = int(response.headers.get("Content-Length") or 0)
            while chunk := response.read(1 << 20):
                target.write(chunk)
                show(target.tell() / size if size else 0)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise GicfError(f"Cannot download {url}: {error}. With a copy elsewhere, give --url.") from None
    if target.tell() < size:
        raise GicfError(f"The download of {url} stopped early. Try again.")
