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
FETCHED_ROWS = 1_000
"""Rows fetched at a time, without which PostgreSQL's driver fetches the whole table. A round number; not tuned."""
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
_POSTGRES_PASSWORD = re.compile(r"(?P<before>jdbc:postgresql:.*[?&])password=(?P<password>[^&]*)&?(?P<after>.*)")


@dataclass(frozen=True)
class SparkTable:
    """What Spark's reader is told in order to read a source. The target and the options may hold passwords."""

    name: str
    """Safe to log."""
    format: str | None
    """None for a catalog table."""
    target: str | None = field(repr=False)
    """The catalog's name for it, or the path to load."""
    options: dict[str, str] = field(repr=False)
    location: Location | None = None
    """Its file or folder, if it is one."""


def needs_spark(name: str, settings: InputSettings) -> bool:
    """Whether the input is a catalog table, a database, or in a format that gicf has no reader of its own for."""
    return name.startswith((CATALOG_PREFIX, "jdbc:")) or settings.format not in _FILE_FORMATS


def open_spark_table(name: str, settings: InputSettings) -> SparkTable:
    """Work out what Spark's reader must be told to read this input. Nothing is read yet."""
    options = {key: _option_value(key, value) for key, value in settings.options.items()}
    if name.startswith(CATALOG_PREFIX):
        return SparkTable(name, None, name.removeprefix(CATALOG_PREFIX), options)
    if name.startswith("jdbc:") or settings.format == "jdbc":
        return _jdbc_table(name, options)
    assert settings.format is not None
    spark_format = _SPARK_FORMATS.get(settings.format, settings.format)
    if _is_path(name):
        location = Location.parse(name)
        return SparkTable(name, spark_format, location.for_spark_reader, options, location)
    # Connectors that take everything as options are named by their format alone.
    target = None if name == settings.format else name
    return SparkTable(mask_url(name), spark_format, target, options)


def _is_path(name: str) -> bool:
    """Whether the name is a local file or folder, or a URI of a storage that gicf knows."""
    if "://" in name:
        return name.partition("://")[0] in SCHEMES
    return os.path.exists(name)


def _jdbc_table(name: str, given: dict[str, str]) -> SparkTable:
    """Describe a database's table or query. The name is the database's URL, the table's name, or just `jdbc`."""
    # A driver's own options may be case-sensitive; Spark's are not.
    options = {key.lower() if key.lower() in _JDBC_OPTIONS else key: value for key, value in given.items()}
    if name.startswith("jdbc:"):
        options["url"] = name
    elif name != "jdbc":
        if "query" in options or options.get("dbtable", name) != name:
            raise InputError(
                f"'{mask_url(name)}' would be ignored, since input.options names another table or a query. "
                "To read that, give the input as `jdbc`; to read a file, leave out input.format and input.options."
            )
        options["dbtable"] = name
    if "url" not in options:
        raise InputError(f"{mask_url(name)}: give the database's URL with --set input.options.url=jdbc:...")
    shown_url = mask_url(options["url"])
    if "dbtable" not in options and "query" not in options:
        raise InputError(f"{shown_url}: name the table with --set input.options.dbtable=NAME.")
    return SparkTable(f"{shown_url} ({options.get('dbtable', 'query')})", "jdbc", None, _suited_to_driver(options))


def _suited_to_driver(given: dict[str, str]) -> dict[str, str]:
    """Return the JDBC options with what the database's driver needs and the user need not know."""
    options = dict(given)
    options.setdefault("fetchsize", str(FETCHED_ROWS))
    database = options["url"].removeprefix("jdbc:").partition(":")[0]
    if database in _JDBC_DRIVERS:
        # Java finds a driver by itself only on the class path, and spark.jars is not on it.
        options.setdefault("driver", _JDBC_DRIVERS[database])
    with_password = _POSTGRES_PASSWORD.fullmatch(options["url"])
    if with_password:
        # That driver prints a URL that it cannot parse, where no message of ours can mask it.
        options["url"] = with_password["before"] + with_password["after"]
        options["password"] = unquote_plus(with_password["password"])
    return options


def _option_value(key: str, value: str | float | bool) -> str:
    """Spell an option's value as Spark takes it. `env:NAME` stands for that environment variable's value."""
    if not isinstance(value, str):
        return str(value).lower()
    if not value.startswith("env:"):
        return value
    variable = value.removeprefix("env:")
    if variable not in os.environ:
        raise InputError(f"input.options.{key} names the environment variable {variable}, which is not set.")
    return os.environ[variable]
