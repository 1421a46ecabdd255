"""`gicf forget`, whose `--output` is a work folder, a folder of topics or a table of scores."""

from contextlib import suppress

from gicf_core.errors import InputError
from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.pipeline import erasure_keys, prepare
from gicf_jobs.pipeline.folders import TABLE_FOLDERS, TOPICS_FOLDER
from gicf_jobs.pipeline.forget import forget_in_work_folder, is_work_folder, readmit_to_work_folder
from gicf_jobs.rescoring import forget as forget_in_store
from gicf_jobs.rescoring.forget import say_other_copies
from gicf_jobs.rescoring.ids import IdList
from gicf_jobs.spark.access import spark_for
from gicf_jobs.stores.kinds import open_store
from gicf_jobs.topics.erasing import count_reviews_in_topics, forget_in_topics
from gicf_jobs.tracking.runs import Result, track

TOPICS_OTHER_COPIES = (
    "the table of scores that these topics were made from: give it to `gicf forget`, or they return with the next run",
    "reports, until they are made again, and copies of topics.yaml, to_label.csv or answer.xlsx",
    "backups, snapshots, trash and object versions of the storage",
)
_PARTS_OF_A_RUN = (*TABLE_FOLDERS.values(), TOPICS_FOLDER)


def run(settings: Settings, ids_name: str, output: str, dry_run: bool, readmit: bool) -> Result:
    """Erase the listed reviews from `output`, or with `readmit` let them into it again."""
    folder = _as_folder(output)
    if folder and _is_part_of_a_run(folder):
        console.say(f"{folder} is a part of {folder.parent}, so that whole work folder is meant.")
        folder = folder.parent
    if folder and is_work_folder(folder):
        ids = _read_ids(settings, ids_name, folder)
        for table in _delta_tables_in(folder, settings):
            forget_in_store.run(settings, ids_name, str(table), dry_run, readmit)
        job = readmit_to_work_folder if readmit else forget_in_work_folder
        return job(settings, folder, ids, dry_run)
    record = Output.read(folder) if folder else None
    if folder and record and record.job == "topics" and not readmit:
        return _forget_in_topics_folder(settings, folder, _read_ids(settings, ids_name, folder), dry_run)
    return forget_in_store.run(settings, ids_name, output, dry_run, readmit)


def _as_folder(output: str) -> Location | None:
    """Return the existing folder that `output` names, or None, as for a table in a catalog."""
    try:
        folder = Location.parse(output)
    except InputError:  # A kind of store may know this scheme.
        return None
    return folder if folder.is_folder() else None


def _is_part_of_a_run(folder: Location) -> bool:
    """Say whether `gicf run` wrote this folder. A user's own `--output scores` has none of a run's marks beside it."""
    if folder.name not in _PARTS_OF_A_RUN:
        return False
    siblings = [folder.parent / name for name in (prepare.FOLDER, erasure_keys.FOLDER)]
    if any(each.is_folder() and Output.read(each) for each in siblings):
        return True
    scores_folder = folder.parent / TABLE_FOLDERS["sentence"]
    scores = Output.read(scores_folder) if scores_folder.is_folder() else None
    return bool(scores and scores.summary and scores.summary.get("in_work_folder"))


def _delta_tables_in(workdir: Location, settings: Settings) -> list[Location]:
    """Return the tables that `gicf rescore` keeps anywhere below the work folder, and no one else's."""
    folders = {entry.parent.parent for entry, _ in workdir.entries(recursive=True) if entry.parent.name == "_delta_log"}
    ours = []
    for folder in sorted(folders, key=str):
        with suppress(InputError):
            open_store(str(folder), "forget", settings.spark).check_writable()  # Raises for another's table.
            ours.append(folder)
    return ours


def _read_ids(settings: Settings, ids_name: str, folder: Location) -> frozenset[str]:
    """Read `--ids` for a folder, which has no record of the source's id column."""
    id_list = IdList.open(ids_name, settings.input, recorded={})
    id_list.check_heading(known=lambda heading: False)
    return id_list.read(spark_for(settings.spark.with_encrypted_scratch(), folder))


def _forget_in_topics_folder(settings: Settings, folder: Location, ids: frozenset[str], dry_run: bool) -> Result:
    """Erase the reviews from an output of `gicf topics`."""
    counts = {"ids": len(ids), "reviews_forgotten": count_reviews_in_topics(folder, ids)}
    if dry_run:
        console.say(f"Dry run: of {len(ids):,} ids, {folder} holds {counts['reviews_forgotten']:,} reviews.")
        return {**counts, "run_id": None}
    with track(settings, "forget", {"output": folder}) as run:
        forget_in_topics(folder, ids)
        run.log_metrics(counts)
    console.say(f"Erased {counts['reviews_forgotten']:,} reviews from {folder}. Its counts change with the next run.")
    say_other_copies(TOPICS_OTHER_COPIES)
    return {**counts, "copies_may_remain_in": TOPICS_OTHER_COPIES, "run_id": run.id}
