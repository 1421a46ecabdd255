import pytest

from gicf_jobs.sources.settings import InputSettings
from gicf_jobs.sources.source import open_source


@pytest.fixture(scope="session")
def rows_of():
    """Read text files as executors do, without Spark."""

    def read(path, **settings):
        reader = open_source(str(path), InputSettings(**settings)).reader
        return [row for file in reader.files for row in reader.rows(file)]

    return read


@pytest.fixture(scope="session")
def texts_of(rows_of):
    """Each row's text, or the reason that it is damaged."""
    return lambda path, **settings: [row.damage or row.text for row in rows_of(path, **settings)]


@pytest.fixture(scope="session")
def reviews_of(spark):
    from gicf_jobs.sources.reviews import read_reviews

    def read(path, need_rating=False, need_id=False, **settings):
        source = open_source(str(path), InputSettings(**settings), need_rating=need_rating, need_id=need_id)
        return read_reviews(spark, source)

    return read


@pytest.fixture
def save(tmp_path):
    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write
