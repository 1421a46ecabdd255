"""Downloading the public corpora that the paper used."""

import http.client
import io
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple
from urllib.request import urlopen

import pyarrow as pa
import pyarrow.parquet as pq

from gicf_core.errors import GicfError, InputError
from gicf_jobs.base import console
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.credentials import mask_url, scrub, secrets_in

# Round numbers; not tuned.
TIMEOUT_S = 30
_CHUNK_BYTES = 1024 * 1024
_ROW_GROUP_REVIEWS = 5_000
"""Several row groups let several tasks read one file."""

_REVIEW_PATH = re.compile(r"aclImdb/(?P<split>train|test)/(?P<side>pos|neg)/(?P<number>\d+)_(?P<rating>\d+)\.txt")
_FILM_LIST_PATH = re.compile(r"aclImdb/(?P<split>train|test)/urls_(?P<side>pos|neg)\.txt")
"""Line k of such a file is the address of the film that review k of that folder is about."""
_FILM_ID = re.compile(r"tt\d+")
_UCI_FILES = ("amazon_cells_labelled.txt", "imdb_labelled.txt", "yelp_labelled.txt")


class _ImdbReview(NamedTuple):
    """What a review's path in the archive says of it."""

    split: str
    side: str
    number: int
    rating: int


def _unpack_imdb(archive: IO[bytes]) -> dict[str, bytes]:
    """Turn the IMDb archive into the contents of two Parquet files, by name, in place of 50,000 small files."""
    texts: dict[_ImdbReview, str] = {}
    film_ids: dict[tuple[str, str, int], str] = {}
    for name, content in _files_in_tar(archive):
        review_path = _REVIEW_PATH.fullmatch(name)
        list_path = _FILM_LIST_PATH.fullmatch(name)
        if review_path:
            split, side, number, rating = review_path.groups()
            texts[_ImdbReview(split, side, int(number), int(rating))] = content.read().decode()
        elif list_path:
            for line, film_id in enumerate(_FILM_ID.findall(content.read().decode())):
                film_ids[list_path["split"], list_path["side"], line] = film_id

    rows_by_split: dict[str, list[dict[str, object]]] = {}
    for review, text in sorted(texts.items()):
        rows_by_split.setdefault(review.split, []).append(
            {
                "review_id": f"{review.split}/{review.side}/{review.number}_{review.rating}",
                "text": text,
                "rating": review.rating,
                "movie_id": film_ids.get((review.split, review.side, review.number)),
            }
        )
    return {f"{split}.parquet": _as_parquet(rows_by_split[split]) for split in ("train", "test")}


def _files_in_tar(archive: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield each plain file's name and content. Nothing is written to disk, so the archive's names can do no harm."""
    with tarfile.open(fileobj=archive, mode="r|gz") as members:
        for member in members:
            content = members.extractfile(member) if member.isfile() else None
            if content is not None:
                yield member.name, content


def _as_parquet(rows: list[dict[str, object]]) -> bytes:
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), content, row_group_size=_ROW_GROUP_REVIEWS)
    return content.getvalue()


def _unpack_uci(archive: IO[bytes]) -> dict[str, bytes]:
    """Return the three files of labelled sentences, by name, from whichever folder of the archive they are in."""
    with zipfile.ZipFile(archive) as members:
        path_by_name = {path.rpartition("/")[2]: path for path in members.namelist()}
        return {name: members.read(path_by_name[name]) for name in _UCI_FILES}


@dataclass(frozen=True)
class Corpus:
    """A public corpus: where its archive is, how to turn that into files, and whom to cite."""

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
    """Download one of `CORPORA` into a folder, from its own address or from `url`, and return the files written.

    Nothing is written if the download fails, or if it would replace a file that has other content.
    """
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
            raise GicfError(f"{mask_url(url)} is not the {name} archive, or is damaged ({error!r}).") from None
    for file_name, content in files.items():
        target = folder / file_name
        if target.exists() and target.read_bytes() != content:
            raise InputError(f"{target} exists with other content. Choose another folder.")
    folder.write_files(files)
    console.say(f"Wrote {', '.join(files)} to {folder}. The data is from {corpus.credit}; cite them if you use it.")
    return [folder / file_name for file_name in files]


def _download(url: str, target: IO[bytes]) -> None:
    """Copy the whole of what the URL gives to `target`, showing progress, or raise with any secret masked."""
    try:
        with urlopen(url, timeout=TIMEOUT_S) as response, console.progress("Downloading") as show_progress:
            expected_bytes = int(response.headers.get("Content-Length") or 0)
            for chunk in iter(lambda: response.read(_CHUNK_BYTES), b""):
                target.write(chunk)
                show_progress(target.tell() / expected_bytes if expected_bytes else 0)
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = scrub(str(error), secrets_in({"url": url}))
        raise GicfError(f"Cannot download {mask_url(url)}: {cause}. With a copy elsewhere, give --url.") from None
    if target.tell() < expected_bytes:
        raise GicfError(f"The download of {mask_url(url)} stopped early. Try again.")
