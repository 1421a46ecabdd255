import errno
import os

import pytest

from gicf_core.errors import InputError
from gicf_jobs.base.storage import Location


@pytest.mark.parametrize(
    ("name", "for_spark"),
    [
        ("hdfs:/data/x", "hdfs:///data/x"),
        ("file:/data/x", "file:///data/x"),
        ("S3://bucket/50% off #1/", "s3a://bucket/50% off #1"),
    ],
)
def test_a_uri_is_taken_as_written(name, for_spark):
    assert Location.parse(name).for_spark == for_spark


def test_deltalake_gets_an_escaped_uri():
    assert Location.parse("s3://bucket/a b#c").for_delta == "s3://bucket/a%20b%23c"
    with pytest.raises(InputError, match="on HDFS"):
        assert Location.parse("hdfs://node/a b").for_delta


@pytest.mark.parametrize(("name", "mounted"), [("dbfs:/x", "/dbfs/x"), ("dbfs:/Volumes/x", " /Volumes/x")])
def test_dbfs_is_refused_with_its_mounted_path(name, mounted):
    with pytest.raises(InputError, match=f"{mounted}.*gicf rescore.*table:NAME"):
        Location.parse(name)


def test_a_mount_without_hard_links_is_refused_for_a_delta_table(tmp_path, monkeypatch):
    table = Location.parse(tmp_path / "table")
    table.check_can_hold_delta_table()

    def link_as_on_databricks(source, target):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(os, "link", link_as_on_databricks)
    with pytest.raises(InputError, match="table:NAME"):
        table.check_can_hold_delta_table()
    assert list(tmp_path.iterdir()) == []
