"""The columns that the table will have after a run, and whether the rows that it has now fit them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from gicf_core.errors import InputError
from gicf_core.units import Unit, columns_of
from gicf_jobs.inference.scoring import SPARK_TYPES, quoted
from gicf_jobs.rescoring.stored import Stored
from gicf_jobs.sources.detection.columns import Columns

UPDATED = "updated_at"
_INTEGERS = ["tinyint", "smallint", "int", "bigint"]

Types = dict[str, T.DataType]


@dataclass(frozen=True)
class Layout:
    schema: T.StructType
    same_kept: bool
    """Whether the table's rows have these kept columns, so that a review with an equal hash can stay."""
    rebuild: bool
    """Whether every file must be written again, for a new model, new topics or new columns."""

    @property
    def extra(self) -> list[str]:
        """The kept columns, and the time of the version if there is one."""
        return self.schema.names[self.schema.names.index("review_date") + 1 :]

    @property
    def versioned(self) -> bool:
        return UPDATED in self.extra

    def conform(self, frame: DataFrame, others: Sequence[str] = ()) -> DataFrame:
        """`others`, then the table's columns. Rows from before a change of columns get nulls where they must."""
        return frame.select(*others, *(_as_field(frame, field) for field in self.schema if field.name not in others))


def fixed_fields(unit: Unit, topics: str, several_texts: bool = False) -> list[T.StructField]:
    own = {
        "review_id": "string",
        "review_hash": "string",
        **columns_of(unit, several_texts),
        "rating": "double",
        "review_date": "time",
    }
    fields = [T.StructField(name, SPARK_TYPES[kind]) for name, kind in own.items()]
    if topics:
        fields.insert([*own].index("kind") + 1, T.StructField("topic", T.StringType()))
    return fields


def stored_schema(table: Stored) -> T.StructType:
    fields = [T.StructField.fromJson({**column, "metadata": {}}) for column in table.columns]
    return T.StructType(fields or fixed_fields(table.unit, ""))


def choose_layout(table: Stored, kept: Types, columns: Columns, model_id: str, topics: str, snapshot: bool) -> Layout:
    stored = stored_schema(table)
    had = {
        field.name: field.dataType
        for field in stored.fields[stored.names.index("review_date") + 1 :]
        if field.name != UPDATED
    }
    kept = {name: _storable(kind) for name, kind in kept.items()}
    if table.has_rows and not snapshot:
        if kept.keys() != had.keys() or not all(_fits(kept[name], had[name]) for name in had):
            raise InputError(
                f"{table.name} keeps {_listed(had)}, and this run would keep {_listed(kept)}. "
                "Give the same --keep columns, or change them by running --mode snapshot on all the reviews."
            )
        kept = had
    if same_kept := kept == had:
        kept = had  # For their order.
    extra = kept | ({UPDATED: T.TimestampType()} if columns.updated else {})
    schema = T.StructType(
        [
            *fixed_fields(table.unit, topics, len(columns.texts) > 1),
            *(T.StructField(name, kind) for name, kind in extra.items()),
        ]
    )
    return Layout(schema, same_kept, rebuild=schema != stored or (model_id, topics) != (table.model_id, table.topics))


def _as_field(frame: DataFrame, field: T.StructField) -> Column:
    if field.name not in frame.columns:
        return F.lit(None).cast(field.dataType).alias(field.name)
    found = frame.schema[field.name].dataType
    if found == field.dataType:
        return quoted(field.name)
    if _fits(_storable(found), field.dataType):
        return quoted(field.name).cast(field.dataType).alias(field.name)
    return F.lit(None).cast(field.dataType).alias(field.name)


def _storable(kind: T.DataType) -> T.DataType:
    """The nearest type that every Delta reader knows."""
    if isinstance(kind, T.ArrayType):
        return T.ArrayType(_storable(kind.elementType))
    if isinstance(kind, T.MapType):
        return T.MapType(_storable(kind.keyType), _storable(kind.valueType))
    if isinstance(kind, T.StructType):
        return T.StructType([T.StructField(field.name, _storable(field.dataType)) for field in kind])
    if isinstance(kind, T.TimestampType | T.TimestampNTZType):
        return T.TimestampType()
    return kind if isinstance(kind, T.NumericType | T.BooleanType | T.BinaryType | T.DateType) else T.StringType()


def _fits(given: T.DataType, wanted: T.DataType) -> bool:
    """Whether a cast loses nothing."""
    names = given.simpleString(), wanted.simpleString()
    widened = set(names) <= set(_INTEGERS) and _INTEGERS.index(names[0]) < _INTEGERS.index(names[1])
    return given == wanted or wanted == T.StringType() or widened


def _listed(types: Types) -> str:
    return ", ".join(f"{name} ({kind.simpleString()})" for name, kind in types.items()) or "no source column"
