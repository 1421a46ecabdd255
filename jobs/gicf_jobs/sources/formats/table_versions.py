"""Reading a Delta or Iceberg table at one version, so that every pass over it sees the same rows."""

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from gicf_jobs.sources.formats.spark_tables import SparkTable
from gicf_jobs.sources.rows.typed_values import sql_name


def at_current_version(table: SparkTable, latest: DataFrame) -> DataFrame | None:
    """Return the rows of `latest`, which reads this table, fixed at the version that is now current.

    Return None where that cannot be done, as for a view or a database, or where the user's options choose what to read.
    """
    if table.options or table.target is None or table.format not in (None, "delta"):
        return None
    spark = latest.sparkSession
    # Spark has already parsed a catalog table's name as an identifier, so it is safe in a query.
    name = f"delta.{sql_name(table.target)}" if table.format else table.target
    try:
        provider = table.format or _provider(spark.sql(f"describe table extended {name}"))
        if provider == "delta":
            current = spark.sql(f"describe history {name} limit 1").select("version").head()
        elif provider == "iceberg":
            current = spark.sql(f"select snapshot_id as version from {name}.refs where name = 'main'").head()
        else:
            return None
        if current is None:
            return None
        pinned = spark.sql(f"select * from {name} version as of {current.version}")
        # An Iceberg snapshot keeps the columns that the table had when it was written.
        return pinned if pinned.dtypes == latest.dtypes else None
    except (Py4JJavaError, PySparkException):  # This table has no time travel, or the user no right to its history.
        return None


def _provider(description: DataFrame) -> str | None:
    """Return the format that a table's description names, in lower case; None for a view."""
    # The description lists the table's columns first, and one of those could be named Provider too.
    providers = [row.data_type for row in description.collect() if row.col_name == "Provider"]
    return providers[-1].lower() if providers else None
