"""Sources that only Spark can open: catalog tables, JDBC and other data sources."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote_plus

from gicf_core.errors import InputError
from gicf_jobs.base.storage import SCHEMES, Location
from gicf_jobs.sources.credentials import mask_url
from gicf_jobs.sources.settings import InputSettings

CATALOG_PREFIX = "table:"
# `delta` alone means the built-in reader, which needs no jars.
_SPARK_FORMATS = {"delta-spark": "delta"}
_FILE_FORMATS = {None, "csv", "tsv", "json", "jsonl", "xlsx", "parquet", "delta"}
_JDBC_OPTIONS = {"url", "dbtable", "query", "fetchsize", "driver"}
_JDBC_DRIVERS = {
    "postgresql": "org.postgresql.Driver",
    "mysql": "com.mysql.cj.jdbc.Driver",
    "mariadb": "org.mariadb.jdbc.Driver",
    "sqlserver": "com.microsoft.sqlserver.jdbc.SQLServerDriver",
    "oracle": "oracle.jdbc.OracleDriver",
    "sqlite": "org.sqlite.JDBC",
}
_POSTGRES_PASSWORD = re.compile(r"(jdbc:postgresql:.*[?&])password=([^&]*)&?(.*)")


@dataclass(frozen=True)
class SparkTable:
    name: str
    """Safe to log."""
    format: str | None
    """None for a catalog table."""
    target: str | None = field(repr=False)
    """The catalog's name for it, or the path to load."""
    options: dict[str, str] = field(repr=False)
    location: Location | None = None


def needs_spark(name: str, settings: InputSettings) -> bool:
    return name.startswith((CATALOG_PREFIX, "jdbc:")) or settings.format not in _FILE_FORMATS


def open_spark_table(name: str, settings: InputSettings) -> SparkTable:
    options = {key: _resolve(key, value) for key, value in settings.options.items()}
    if name.startswith(CATALOG_PREFIX):
        return SparkTable(name, None, name.removeprefix(CATALOG_PREFIX), options)
    if name.startswith("jdbc:") or settings.format == "jdbc":
        return _jdbc_table(name, options)
    assert settings.format is not None
    spark_format = _SPARK_FORMATS.get(settings.format, settings.format)
    scheme, has_scheme, _ = name.partition("://")
    if scheme in SCHEMES if has_scheme else os.path.exists(name):
        location = Location.parse(name)
        return SparkTable(name, spark_format, location.for_spark_reader, options, location)
    # Connectors that take everything as options are named by their format alone.
    return SparkTable(mask_url(name), spark_format, None if name == settings.format else name, options)


def _jdbc_table(name: str, given: dict[str, str]) -> SparkTable:
    # A driver's own options may be case-sensitive; Spark's are not.
    options = {key.lower() if key.lower() in _JDBC_OPTIONS else key: value for key, value in given.items()}
    if name.startswith("jdbc:"):
        options["url"] = name
    elif name != "jdbc" and ("query" in options or options.setdefault("dbtable", name) != name):
        raise InputError(
            f"'{mask_url(name)}' would be ignored, since input.options names another table or a query. "
            "To read that, give the input as `jdbc`; to read a file, leave out input.format and input.options."
        )
    if "url" not in options:
        raise InputError(f"{mask_url(name)}: give the database's URL with --set input.options.url=jdbc:...")
    shown = mask_url(options["url"])
    if not options.keys() & {"dbtable", "query"}:
        raise InputError(f"{shown}: name the table with --set input.options.dbtable=NAME.")
    options.setdefault("fetchsize", "1000")  # PostgreSQL's driver would otherwise fetch the whole table
    # Java finds a driver by itself only on the class path, and spark.jars is not on it.
    if driver := _JDBC_DRIVERS.get(options["url"].removeprefix("jdbc:").partition(":")[0]):
        options.setdefault("driver", driver)
    if password := _POSTGRES_PASSWORD.fullmatch(options["url"]):
        # That driver prints a URL that it cannot parse, where no message of ours can mask it.
        options |= {"url": password[1] + password[3], "password": unquote_plus(password[2])}
    return SparkTable(f"{shown} ({options.get('dbtable', 'query')})", "jdbc", None, options)


def _resolve(key: str, value: str | float | bool) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    if not value.startswith("env:"):
        return value
    variable = value.removeprefix("env:")
    if variable not in os.environ:
        raise InputError(f"input.options.{key} names the environment variable {variable}, which is not set.")
    return os.environ[variable]
