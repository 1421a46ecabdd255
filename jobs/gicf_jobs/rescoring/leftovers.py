"""Files of ours beside the table's current version that may hold a review's text. Anyone else's are left alone."""

from __future__ import annotations

import io
import re
from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gicf_jobs.base.outputs import PART_FILE, REJECTED_FILE
from gicf_jobs.base.storage import Location
from gicf_jobs.rescoring.last_night import LAST_NIGHT_FILE
from gicf_jobs.rescoring.table import LOG_FOLDER, Table
from gicf_jobs.rescoring.work import is_scored_file, run_folders
from gicf_jobs.sources.rows.judging import POINT_ZERO

_OWN_COLUMNS = {"review_id", "review_hash", "model_id"}
_HALF_SCRUBBED = re.compile(r"(.*/)\.(.*)\.[0-9a-f]{32}")


@dataclass(frozen=True)
class Leftovers:
    tables: list[Location]
    """Earlier versions' files, and what dead runs finished. Worth keeping if they hold none of the reviews."""
    scraps: list[Location]
    """Half written, or the last night's record, whose paths and hashes could point to a review."""
    rejected: list[Location]
    foreign: list[Location]
    """Parquet files that gicf did not write."""

    @classmethod
    def of(cls, table: Table) -> Leftovers:
        found, current = cls([], [], [], []), {file.location for file in table.files}
        work = tuple(f"{folder.path}/" for folder, _, _ in run_folders(table))
        for file, info in table.location.entries(recursive=True):
            path = file.path_below(table.location)
            if not info.is_file or file in current or path.startswith(f"{LOG_FOLDER}/"):
                continue
            if file.path.startswith(work):
                (found.tables if is_scored_file(file) and file.name[0] not in "._" else found.scraps).append(file)
            elif re.fullmatch(rf"\.?{LAST_NIGHT_FILE}(?:\.[0-9a-f]{{32}})?", path):
                found.scraps.append(file)
            elif re.fullmatch(REJECTED_FILE, path):
                found.rejected.append(file)
            elif re.fullmatch(REJECTED_FILE, _HALF_SCRUBBED.sub(r"\1\2", path)):
                found.scraps.append(file)
            elif re.fullmatch(rf"(?:_change_data/)?{PART_FILE}", path) and _has_our_columns(file):
                found.tables.append(file)
            elif path.endswith(".parquet") and not re.fullmatch(rf"_removed/[\w-]+/{PART_FILE}", path):
                found.foreign.append(file)
        return found


def _has_our_columns(file: Location) -> bool:
    """Also true of a file that a killed compaction left without its footer."""
    try:
        with file.open() as content:
            return set(pq.read_schema(content).names) >= _OWN_COLUMNS
    except (FileNotFoundError, pa.ArrowInvalid):
        return True


def scrub_rejected(file: Location, ids: Collection[str], dry: bool) -> int:
    """Drop the reviews' rows, and count them. A row without an id could be anyone's, so it loses its text."""
    dropped, blanked = 0, 0
    with file.open() as stream:
        rows = pq.ParquetFile(stream)
        with pq.ParquetWriter(content := io.BytesIO(), rows.schema_arrow, write_statistics=False) as writer:
            for batch in rows.iter_batches():
                written = batch["review_id"].to_pylist()
                kept = batch.filter([not each or re.sub(POINT_ZERO, r"\1\2", each) not in ids for each in written])
                text = pc.if_else(kept["review_id"].is_null(), None, kept["text"])
                dropped += len(batch) - len(kept)
                blanked += text.null_count - kept["text"].null_count
                writer.write_batch(kept.set_column(kept.schema.get_field_index("text"), "text", text))
    if (dropped or blanked) and not dry:
        file.write_bytes(content.getvalue())
    return dropped
