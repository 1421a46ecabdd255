"""Signs that a run's source is not what the store was built from. Each refusal names the option that confirms it."""

from pyspark.sql import SparkSession

from gicf_core.errors import InputError
from gicf_jobs.base.section import DEFAULT_ALLOWANCE
from gicf_jobs.config import RescoreSettings
from gicf_jobs.sources.detection.columns import Columns
from gicf_jobs.sources.detection.names import fold, matching
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.sources.reviews import Reviews
from gicf_jobs.sources.settings import Conventions, InputSettings
from gicf_jobs.stores.schema import UPDATED
from gicf_jobs.stores.store import ScoresStore

_BY_SNAPSHOT = "by running --mode snapshot on all the reviews"


def check_arrivals(store: ScoresStore, model_id: str, settings: InputSettings) -> None:
    """Refuse arrivals with another model, or without the times of versions: they bring too few reviews for that."""
    if not store.has_rows:
        return
    if store.origin.model_id != model_id:
        raise InputError(
            f"{store.name} was scored by the model {store.origin.model_id}, not {model_id}. To change "
            "the model, run --mode snapshot once on all the reviews. To keep it, name its version and not an alias."
        )
    if UPDATED in store.origin.columns and not settings.updated_col:
        raise InputError(f"{store.name} was made with --updated-col. Give it, or an old row could undo an edit.")


def check_read_alike(spark: SparkSession, store: ScoresStore, reviews: Reviews) -> None:
    """Refuse arrivals that were read in another way than the stored reviews, with which they would then not agree."""
    if store.has_rows:
        _check_same_ids(store, reviews.columns)
        _check_same_texts(store, reviews.columns)
        _check_same_direction(spark, store, reviews.conventions)


def _check_same_ids(store: ScoresStore, columns: Columns) -> None:
    """Refuse another id column beside the old one, which would double every review. A renamed id is the same id."""
    recorded = store.origin.source_columns.get("id_col", [])
    is_changed = [fold(name) for name in recorded] != [fold(name) for name in columns.ids]
    if recorded and is_changed and all(matching(name, columns.names) for name in recorded):
        raise InputError(
            f"{store.name} was built on the id '{' + '.join(recorded)}', which this source still has. Leave "
            f"--id-col out, or change the id {_BY_SNAPSHOT}."
        )


def _check_same_texts(store: ScoresStore, columns: Columns) -> None:
    """Refuse a change between one text column and several, after which only some rows would name their field."""
    had_several = isinstance(store.origin.source_columns.get("text_col"), list)
    if had_several != (len(columns.texts) > 1):
        raise InputError(
            f"{store.name} was built from another number of text columns. Leave --text-col out, or change "
            f"them {_BY_SNAPSHOT}."
        )


def _check_same_direction(spark: SparkSession, store: ScoresStore, conventions: Conventions) -> None:
    """Refuse ratings that are turned round if the stored ones are not, or the other way, or about another middle."""
    stored_scale = Conventions.from_json(store.origin.conventions).rating_scale
    if _reversed_scale(stored_scale) == _reversed_scale(conventions.rating_scale):
        return
    if _holds_any(spark, store, "rating"):
        as_stored = f"on the scale {stored_scale}" if stored_scale else "as they were written"
        raise InputError(
            f"{store.name} holds its ratings {as_stored}, and these are on the scale {conventions.rating_scale}. "
            f"Set input.rating_scale as for the table, or change its scale {_BY_SNAPSHOT}."
        )


def _reversed_scale(setting: str | None) -> RatingScale | None:
    """Return the scale if its ratings are turned round. On any other, they are stored as they are written."""
    scale = RatingScale.parse(setting) if setting else None
    return scale if scale and scale.low_is_best else None


def check_nothing_lost(spark: SparkSession, store: ScoresStore, columns: Columns, settings: InputSettings) -> None:
    """For a store that records no columns, refuse a source whose undetected column would blank its ratings or dates."""
    undetected = {}
    if columns.rating is None and settings.rating_col is None:
        undetected["rating"] = "rating"
    if columns.date is None and settings.date_col is None:
        undetected["date"] = "review_date"
    for role, stored_column in undetected.items():
        if _holds_any(spark, store, stored_column):
            raise InputError(
                f"{store.name} holds {role}s, and no {role} column was found in this source. "
                f"Name it with --{role}-col NAME, or go without it with --{role}-col none."
            )


def _holds_any(spark: SparkSession, store: ScoresStore, column: str) -> bool:
    """Whether any stored row has a value in this column."""
    return store.has_rows and not store.read(spark).where(f"{column} is not null").isEmpty()


def too_many_removed(name: str, missing: int, blanked: int, stored: int, settings: RescoreSettings) -> str | None:
    """Return why the source looks truncated or emptied, or None if it does not."""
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
