"""Running a scoring so that its rows wait, uncommitted, where their stores can take them from."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from gicf_core.units import Unit
from gicf_jobs.inference.table_scoring import ScoredRows, TableScoring
from gicf_jobs.stores.store import ScoresStore


@contextmanager
def staged(scoring: TableScoring, stores: Mapping[Unit, ScoresStore]) -> Iterator[dict[Unit, ScoredRows]]:
    """Score the reviews, and keep each unit's rows for the length of the block.

    If the tasks can write files for every store, there is one pass for all the units. The reviews that cannot be split
    then go to the first store's rejected rows.
    """
    folders = {unit: store.task_folders for unit, store in stores.items() if store.task_folders}
    if len(folders) == len(stores):
        first = next(iter(folders.values()))
        yield scoring.write_files({unit: own.scored for unit, own in folders.items()}, first.rejected)
        return
    with ExitStack() as stack:
        scored = {}
        for unit, store in stores.items():
            frame = stack.enter_context(store.hold(scoring.as_frame(unit), "rows"))
            scored[unit] = scoring.read_frame(frame, unit)
        yield scored
