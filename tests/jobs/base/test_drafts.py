"""An output is replaced whole, wherever the run stops."""

import itertools
import os
import shutil
from contextlib import contextmanager, suppress

import pytest

from gicf_core.errors import GicfError
from gicf_jobs.base import drafts, outputs
from gicf_jobs.base.drafts import drafting
from gicf_jobs.base.outputs import Output, folder_state
from gicf_jobs.base.storage import Location

OLD = {"same.bin": b"old", "only-old/a.bin": b"a", "b.bin": b"old b", "_SUCCESS": b""}
NEW = {"same.bin": b"new", "only-new/c.bin": b"c", "b.bin": b"new b", "_SUCCESS": b""}


class Killed(BaseException):
    pass


def publish(target, name, files):
    with drafting(target, "score", {"name": name}) as draft:
        draft.folder.write_files(files)
        return draft.publish({"name": name})


def visible_files(folder):
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    return {str(path): (folder / path).read_bytes() for path in paths if not str(path).startswith((".", "_gicf"))}


@contextmanager
def failing_at(step, error):
    """Fail one move or deletion. After `Killed` every later one fails too, so that nothing is cleaned up."""
    steps = itertools.count()

    def unreliable(operation):
        def run(*arguments):
            now = next(steps)
            if now == step or (now > step and error is Killed):
                raise error
            return operation(*arguments)

        return run

    with pytest.MonkeyPatch.context() as patch:
        for name in ("move_to", "delete"):
            patch.setattr(Location, name, unreliable(getattr(Location, name)))
        yield


@pytest.mark.parametrize("error", [Killed, OSError])
def test_a_reader_finds_the_old_or_the_new_output_whole_wherever_a_run_stops(tmp_path, error):
    survivors = []
    for step in range(40):
        target = Location.parse(folder := tmp_path / str(step))
        publish(target, "old", OLD)
        with failing_at(step, error), suppress(Killed, OSError, GicfError):
            publish(target, "new", NEW)
        if "_SUCCESS" in visible_files(folder):
            assert visible_files(folder) in (OLD, NEW)

        found = Output.read(target)

        assert found.summary, step
        assert visible_files(folder) == {"old": OLD, "new": NEW}[found["name"]]
        assert sorted(found.files) == sorted(visible_files(folder))
        survivors.append(found["name"])
    assert (survivors[0], survivors[-1]) == ("old", "new")


def stopped_halfway(target):
    """Leave `target` as a run does that is killed between two of its new files."""
    publish(target, "old", OLD)
    move = Location.move_to

    def move_only_one(source, destination):
        if destination == target / "same.bin":
            raise Killed
        move(source, destination)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Location, "move_to", move_only_one)
        publish(target, "new", NEW)


def test_a_run_that_fails_after_a_killed_one_loses_nothing(tmp_path):
    stopped_halfway(target := Location.parse(tmp_path))
    with pytest.raises(ZeroDivisionError), drafting(target, "score", {}):
        raise ZeroDivisionError
    assert visible_files(tmp_path) == NEW
    assert list(tmp_path.glob(".*")) == []


def test_a_half_replaced_output_whose_draft_was_deleted_is_not_read(tmp_path):
    stopped_halfway(target := Location.parse(tmp_path))
    shutil.rmtree(next(tmp_path.glob(".staging-*")))
    with pytest.raises(GicfError, match="not finished"), outputs.reading_whole(target):
        pass
    publish(target, "old", OLD)
    assert visible_files(tmp_path) == OLD


def test_a_reader_is_told_if_the_output_is_replaced_under_it(tmp_path):
    publish(target := Location.parse(tmp_path), "old", OLD)
    with pytest.raises(GicfError, match="replaced while"), outputs.reading_whole(target):
        publish(target, "new", NEW)


def test_deleting_an_output_takes_its_drafts_and_nothing_else(tmp_path):
    stopped_halfway(target := Location.parse(tmp_path))
    (tmp_path / "mine.txt").write_text("mine")
    drafts.delete_output(target)
    assert [path.name for path in tmp_path.rglob("*")] == ["mine.txt"]


def test_the_draft_of_a_run_in_progress_is_not_deleted(tmp_path):
    with drafting(target := Location.parse(tmp_path), "score", {}) as draft:
        with pytest.raises(GicfError, match="Another gicf run"):
            drafts.delete_drafts(target)
        assert draft.is_claimed()


def test_an_encoder_folder_is_known_by_the_content_of_all_its_files(tmp_path):
    (tmp_path / "1_Pooling").mkdir()
    (config := tmp_path / "1_Pooling" / "config.json").write_text("mean")
    before, times = folder_state(str(tmp_path)), config.stat()
    config.write_text("last")
    os.utime(config, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert folder_state(str(tmp_path)) != before
    config.write_text("mean")
    assert folder_state(str(tmp_path)) == before
