import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pyarrow.parquet as pq
import pytest

from gicf_core.errors import GicfError


@pytest.fixture
def served(tmp_path):
    (folder := tmp_path / "served").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_imdb_becomes_two_parquet_files(gicf, served, tmp_path):
    members = {
        "aclImdb/train/pos/1_9.txt": "Superb, café and all.",
        "aclImdb/train/urls_pos.txt": "title/tt01/usercomments\ntitle/tt02/usercomments\n",
        "aclImdb/train/unsup/0_0.txt": "Unrated.",
        "aclImdb/test/neg/0_2.txt": "Dull.",
    }
    with tarfile.open(served[0] / "imdb.tar.gz", "w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    gicf("fetch", "imdb", "--output", tmp_path / "imdb", "--url", f"{served[1]}/imdb.tar.gz")
    row = {"review_id": "train/pos/1_9", "text": "Superb, café and all.", "rating": 9, "movie_id": "tt02"}
    assert pq.read_table(tmp_path / "imdb" / "train.parquet").to_pylist() == [row]
    assert pq.read_table(tmp_path / "imdb" / "test.parquet")["rating"].to_pylist() == [2]


def test_uci_keeps_its_three_files(gicf, served, tmp_path):
    with zipfile.ZipFile(served[0] / "uci.zip", "w") as archive:
        for site in ("amazon_cells", "imdb", "yelp"):
            archive.writestr(f"sentiment labelled sentences/{site}_labelled.txt", f"{site}\t1\n")
            archive.writestr(f"__MACOSX/._{site}_labelled.txt", "")
    assert len(gicf("fetch", "uci", "--output", tmp_path / "uci", "--url", f"{served[1]}/uci.zip")["files"]) == 3
    assert (tmp_path / "uci" / "yelp_labelled.txt").read_text() == "yelp\t1\n"


@pytest.mark.parametrize(("name", "message"), [("missing.zip", "404"), ("page.zip", "is not the uci archive")])
def test_a_bad_download_leaves_nothing(gicf, served, tmp_path, name, message):
    (served[0] / "page.zip").write_text("<html>")
    with pytest.raises(GicfError, match=message):
        gicf("fetch", "uci", "--output", tmp_path / "uci", "--url", f"{served[1]}/{name}")
    assert not (tmp_path / "uci").exists()


@pytest.mark.parametrize("query", ["token=hunter2", "sv=2024&sig=hunter2"])
@pytest.mark.parametrize("name", ["missing.zip", "page.zip"])
def test_a_failure_does_not_print_the_urls_secret(gicf, served, tmp_path, name, query):
    (served[0] / "page.zip").write_text("<html>")
    with pytest.raises(GicfError, match=name) as failure:
        gicf("fetch", "uci", "--output", tmp_path / "uci", "--url", f"{served[1]}/{name}?{query}")
    assert "hunter2" not in str(failure.value)
