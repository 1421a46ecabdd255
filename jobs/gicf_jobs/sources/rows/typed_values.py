"""Ratings, dates and ids from a table's typed columns. Only those stored as text leave the JVM."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from gicf_jobs.sources.detection.dates import CLOCKS, COMPACT_DATES, parse_date
from gicf_jobs.sources.detection.ratings import parse_rating
from gicf_jobs.sources.formats.batches import RATING_DDL, READINGS_DDL
from gicf_jobs.sources.rows.hex_digits import lower_hex


class TypedColumn(NamedTuple):
    """A table's column or nested field: the SQL that reads it, and its type."""

    sql: str
    type: T.DataType

    @property
    def column(self) -> Column:
        """The same, for Spark's DataFrame functions."""
        return F.expr(self.sql)


def sql_name(name: str) -> str:
    """Quote a name for SQL, so that no character in it is taken for syntax."""
    return "`" + name.replace("`", "``") + "`"


def fields_of(schema: T.StructType, nanosecond_columns: Collection[str] = ()) -> dict[str, TypedColumn]:
    """Return a table's columns by name, with dotted names for the fields of a struct.

    Spark hands over the `nanosecond_columns` as integers, and they are made timestamps again.
    """

    def walk(struct: T.StructType, path: tuple[str, ...]) -> Iterator[tuple[str, TypedColumn]]:
        for each in struct.fields:
            parts = (*path, each.name)
            name = ".".join(parts)
            sql = ".".join(map(sql_name, parts))
            if isinstance(each.dataType, T.StructType):
                yield from walk(each.dataType, parts)
            elif name in nanosecond_columns and isinstance(each.dataType, T.LongType):
                yield name, TypedColumn(f"timestamp_micros({sql} div 1000)", T.TimestampType())
            else:
                yield name, TypedColumn(sql, each.dataType)

    return dict(walk(schema, ()))


def is_text(field: TypedColumn) -> bool:
    """Whether a column of this type can hold a review's text."""
    return isinstance(field.type, T.StringType | T.VarcharType | T.CharType | T.BinaryType | T.NullType)


def as_id(field: TypedColumn) -> Column:
    """Spell a column's values as ids: trimmed text, hex digits for bytes, and null where there is none."""
    value = field.sql
    if isinstance(field.type, T.FloatType | T.DoubleType):
        # pandas turns whole numbers into floats when one is missing.
        exact_bits = 24 if isinstance(field.type, T.FloatType) else 53
        return F.expr(f"""case
            when isnan({value}) then null
            when {value} = rint({value}) and abs({value}) < {2**exact_bits} then cast(cast({value} as long) as string)
            else cast({value} as string)
        end""")
    if isinstance(field.type, T.BinaryType):
        return F.expr(lower_hex(value))
    return F.expr(f"nullif(trim(cast({value} as string)), '')")


def as_rating(field: TypedColumn | None) -> Column:
    """Read a column as `parse_rating` reads a cell, into a struct of `value` and `top`. No column gives nulls."""
    if field is None:
        return F.lit(None).cast(RATING_DDL)
    if not isinstance(field.type, T.NumericType | T.BooleanType):
        return F.udf(_rating_of_text, RATING_DDL, useArrow=False)(field.column.cast("string"))
    # A float's 4.1 is 4.0999999 as a double, unless it goes through its shortest spelling.
    exact = f"cast({field.sql} as string)" if isinstance(field.type, T.FloatType) else field.sql
    value = f"cast({exact} as double)"
    top = "1d" if isinstance(field.type, T.BooleanType) else "cast(null as double)"
    finite = f"if(abs({value}) < double('inf'), {value}, null)"
    return F.expr(f"if({value} is null or isnan({value}), null, named_struct('value', {finite}, 'top', {top}))")


def as_readings(field: TypedColumn | None) -> Column:
    """Read a column as `parse_date` reads a cell, into a struct of its two readings. No column gives nulls."""
    if field is None:
        return F.lit(None).cast(READINGS_DDL)
    value = field.sql
    absent = f"{value} is null"
    if isinstance(field.type, T.TimestampType | T.TimestampNTZType | T.DateType):
        moment = f"unix_micros(cast({value} as timestamp))"
    elif isinstance(field.type, T.NumericType):
        moment = _number_as_microseconds(value)
        absent += f" or isnan({value})"
    else:
        return F.udf(_readings_of_text, READINGS_DDL, useArrow=False)(field.column.cast("string"))
    return F.expr(f"if({absent}, null, named_struct('day_first', {moment}, 'month_first', {moment}))")


def _number_as_microseconds(value: str) -> str:
    """Return SQL that reads a number as a date such as 20240305, or else on the clock whose range holds it."""
    compact = f"unix_micros(try_to_timestamp(cast(cast({value} as long) as string), 'yyyyMMdd'))"
    cases = [f"when {value} >= {COMPACT_DATES.start} and {value} < {COMPACT_DATES.stop} then {compact}"]
    for clock in CLOCKS:
        nanoseconds = f"cast({value} as decimal(28, 9)) * {clock.nanoseconds_per_unit}"
        in_range = f"{value} >= {clock.low} and {value} < {clock.high}"
        cases.append(f"when {in_range} then ({nanoseconds}) div 1000 + {clock.zero_us}")
    return f"case {' '.join(cases)} end"


def _rating_of_text(written: str | None) -> tuple[float | None, ...] | None:
    """Parse a rating for Spark, which would turn an int in a field of doubles into null."""
    rating = parse_rating(written)
    if rating is None:
        return None
    return tuple(None if number is None else float(number) for number in rating)


def _readings_of_text(written: str | None) -> tuple[int | None, ...] | None:
    """Parse a date for Spark."""
    readings = parse_date(written)
    return None if readings is None else tuple(readings)
