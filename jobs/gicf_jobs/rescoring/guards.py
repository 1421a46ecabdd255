"""Signs that a night's source is not what the table was built from. Each refusal names the option that confirms it."""

from pyspark.sql import SparkSession

from gicf_core.errors import InputError
from gicf_jobs.base.section import DEFAULT_ALLOWANCE
from gicf_jobs.config import RescoreSettings
from gicf_jobs.rescoring.files import read_files
from gicf_jobs.rescoring.stored import Stored
from gicf_jobs.rescoring.table import Table
from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.detection.names import fold, matching
from gicf_jobs.sources.settings import InputSettings


def check_arrivals(table: Stored, model_id: str, settings: InputSettings) -> None:
    """Arrivals bring too few of the reviews to change anything about the whole table."""
    if table.has_rows and table.model_id != model_id:
        raise InputError(
            f"{table.name} was scored by the model {table.model_id}, not {model_id}. To change "
            "the model, run --mode snapshot once on all the reviews. To keep it, name its version and not an alias."
        )
    if table.has_rows and table.versioned and not settings.updated_col:
        raise InputError(f"{table.name} was made with --updated-col. Give it, or an old row could undo an edit.")


def check_same_ids(table: Stored, columns: Columns) -> None:
    """For arrivals. A renamed id is the same id; another column beside the old one would double every review."""
    recorded = table.record.get("id_col", [])
    changed = list(map(fold, recorded)) != list(map(fold, columns.ids))
    if table.has_rows and recorded and changed and all(matching(name, columns.names) for name in recorded):
        raise InputError(
            f"{table.name} was built on the id '{' + '.join(recorded)}', which this source still has. Leave "
            "--id-col out, or change the id by running --mode snapshot on all the reviews."
        )


def check_nothing_lost(spark: SparkSession, table: Table, columns: Columns, settings: InputSettings) -> None:
    """For a table without a record: its ratings or dates must not vanish because their column went undetected."""
    roles = {"rating": ("rating", columns.rating, settings.rating_col)}
    roles["date"] = ("review_date", columns.date, settings.date_col)
    stored = read_files(spark, table.files, "rating double, review_date timestamp")
    for role, (name, found, given) in roles.items():
        if found is None and given is None and not stored.where(f"{name} is not null").isEmpty():
            raise InputError(
                f"{table.name} holds {role}s, and no {role} column was found in this source. "
                f"Name it with --{role}-col NAME, or go without it with --{role}-col none."
            )


def too_many_removed(name: str, missing: int, blanked: int, stored: int, settings: RescoreSettings) -> str | None:
    """Why the source looks truncated or emptied, if it does."""
    limit = f"of the table's {stored:,} reviews, above the limit of {settings.max_deleted_share * 100:g}%."
    confirm = "If they are really gone, add --set rescore.max_deleted_share=1."
    if settings.is_over("max_deleted_share", missing, stored):
        return (
            f"{name} lacks {missing:,} {limit} Is it truncated? If it holds only recent reviews, use --mode "
            f"arrivals. {confirm}"
        )
    if blanked > DEFAULT_ALLOWANCE and settings.is_over("max_deleted_share", missing + blanked, stored):
        return f"{name} has no text for {missing + blanked:,} {limit} Check --text-col. {confirm}"
    return None


def check_same_texts(table: Stored, columns: Columns) -> None:
    """For arrivals. Otherwise some of the table's rows would name their field, and others not."""
    if table.has_rows and isinstance(table.record.get("text_col"), list) != (len(columns.texts) > 1):
        raise InputError(
            f"{table.name} was built from another number of text columns. Leave --text-col out, or change "
            "them by running --mode snapshot on all the reviews."
        )
