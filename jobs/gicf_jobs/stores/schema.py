"""The columns of a scores table, and fitting rows to them."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from gicf_core.units import Unit, columns_of
from gicf_jobs.inference.scoring import SPARK_TYPES, quoted

UPDATED = "updated_at"
"""The time of a review's stored version. Only a table that was made with --updated-col has this column."""
TOPIC = "topic"
_LAST_OWN_COLUMN = "review_date"
_INTEGERS_BY_SIZE: list[T.DataType] = [T.ByteType(), T.ShortType(), T.IntegerType(), T.LongType()]


def own_fields(unit: Unit, has_topics: bool = False, several_texts: bool = False) -> list[T.StructField]:
    """The columns that gicf itself gives a table. Those kept from the source follow them."""
    kinds = {"review_id": "string", "review_hash": "string"}
    kinds |= columns_of(unit, several_texts)
    kinds |= {"rating": "double", _LAST_OWN_COLUMN: "time"}
    fields = [T.StructField(name, SPARK_TYPES[kind]) for name, kind in kinds.items()]
    if has_topics:
        fields.insert(list(kinds).index("kind") + 1, T.StructField(TOPIC, T.StringType()))
    return fields


def source_columns_in(columns: Sequence[str]) -> list[str]:
    """Those of a table's columns that come from the source: the kept ones, and UPDATED if it is there."""
    if _LAST_OWN_COLUMN not in columns:
        return []
    return list(columns[columns.index(_LAST_OWN_COLUMN) + 1 :])


def unit_of(columns: Sequence[str]) -> Unit:
    """The unit of a table that has these columns."""
    own = set(columns) - set(source_columns_in(columns))
    if "main_complaint" in own:
        return "review"
    return "clause" if "clause" in own else "sentence"


def without_metadata(schema: T.StructType) -> T.StructType:
    """The schema's names and types alone, so that it can be compared with another."""
    return T.StructType([T.StructField(field.name, field.dataType) for field in schema])


def conform(rows: DataFrame, schema: T.StructType, others: Sequence[str] = ()) -> DataFrame:
    """Select the columns `others`, and then those of `schema`, cast to its types. One that `rows` lacks is null."""
    types = {field.name: field.dataType for field in rows.schema}
    return rows.select(*others, *(_as_field(field, types.get(field.name)) for field in schema))


def _as_field(field: T.StructField, present_type: T.DataType | None) -> Column:
    if present_type == field.dataType:
        return quoted(field.name)
    value = F.lit(None) if present_type is None else quoted(field.name)
    return value.cast(field.dataType).alias(field.name)


def storable(kind: T.DataType) -> T.DataType:
    """The nearest type that every Delta reader knows."""
    if isinstance(kind, T.ArrayType):
        return T.ArrayType(storable(kind.elementType))
    if isinstance(kind, T.MapType):
        return T.MapType(storable(kind.keyType), storable(kind.valueType))
    if isinstance(kind, T.StructType):
        return T.StructType([T.StructField(field.name, storable(field.dataType)) for field in kind])
    if isinstance(kind, T.TimestampType | T.TimestampNTZType):
        return T.TimestampType()
    if isinstance(kind, T.NumericType | T.BooleanType | T.BinaryType | T.DateType):
        return kind
    return T.StringType()


def fits(given: T.DataType, wanted: T.DataType) -> bool:
    """Whether a cast from the one type to the other loses nothing."""
    if given in _INTEGERS_BY_SIZE and wanted in _INTEGERS_BY_SIZE:
        return _INTEGERS_BY_SIZE.index(given) <= _INTEGERS_BY_SIZE.index(wanted)
    return wanted in (given, T.StringType())
