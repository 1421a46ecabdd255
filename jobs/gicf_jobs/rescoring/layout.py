"""The columns that a store will have after a run, and whether the rows that it has now fit them."""

from dataclasses import dataclass

from pyspark.sql import types as T

from gicf_core.errors import InputError
from gicf_jobs.rescoring.request import RescoreRequest
from gicf_jobs.sources.reviews import Reviews
from gicf_jobs.stores.origin import Origin
from gicf_jobs.stores.schema import UPDATED, fits, own_fields, source_columns_in, storable

ColumnTypes = dict[str, T.DataType]


@dataclass(frozen=True)
class TableLayout:
    """The schema after a run."""

    schema: T.StructType
    fits_stored_rows: bool
    """False if it has other columns from the source than the stored rows have, so that none of those can stay."""

    @property
    def is_versioned(self) -> bool:
        """Whether each review has the time of its version, from --updated-col."""
        return UPDATED in self.schema.names


def choose_layout(request: RescoreRequest, reviews: Reviews) -> TableLayout:
    """Return the layout for these reviews. Arrivals must take that of the store, and are refused if they cannot."""
    store = request.store
    stored = _kept_types(store.origin)
    kept = {name: storable(reviews.frame.schema[name].dataType) for name in reviews.kept}
    if store.has_rows and not request.snapshot:
        if kept.keys() != stored.keys() or not all(fits(kept[name], stored[name]) for name in stored):
            raise InputError(
                f"{store.name} keeps {_listed(stored)}, and this run would keep {_listed(kept)}. "
                "Give the same --keep columns, or change them by running --mode snapshot on all the reviews."
            )
        kept = stored
    keeps_the_same = kept == stored
    if keeps_the_same:
        kept = stored  # For their order.

    several_texts = len(reviews.columns.texts) > 1
    fields = own_fields(request.unit, has_topics=bool(request.topics), several_texts=several_texts)
    fields += [T.StructField(name, kind) for name, kind in kept.items()]
    if reviews.columns.updated:
        fields.append(T.StructField(UPDATED, T.TimestampType()))
    schema = T.StructType(fields)
    store.check_can_hold(schema)
    names_fields_alike = ("field" in schema.names) == ("field" in store.origin.columns)
    return TableLayout(schema, fits_stored_rows=keeps_the_same and names_fields_alike)


def _kept_types(origin: Origin) -> ColumnTypes:
    """Return the columns that the stored rows keep from the source."""
    if origin.schema is None:
        return {}
    return {name: origin.schema[name].dataType for name in source_columns_in(origin.columns) if name != UPDATED}


def _listed(types: ColumnTypes) -> str:
    return ", ".join(f"{name} ({kind.simpleString()})" for name, kind in types.items()) or "no source column"
