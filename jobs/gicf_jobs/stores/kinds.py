"""The kinds of store, and opening whichever one a name stands for."""

import pkgutil

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import SUCCESS_FILE
from gicf_jobs.base.storage import Location
from gicf_jobs.spark.session import SparkSettings
from gicf_jobs.stores.store import Purpose, ScoresStore

KINDS = [
    "gicf_jobs.stores.catalog:CatalogStore",
    "gicf_jobs.stores.delta_folder:DeltaFolder",
    "gicf_jobs.stores.parquet_folder:ParquetFolder",
]
"""They are asked in this order. The two kinds of folder take any name for a path, so a new kind goes before them."""


def open_store(name: str, purpose: Purpose, settings: SparkSettings) -> ScoresStore:
    """Open the store that the user named, for one job."""
    for kind_name in KINDS:
        kind: type[ScoresStore] = pkgutil.resolve_name(kind_name)
        store = kind.open(name, purpose, settings)
        if store:
            return store
    folder = Location.parse(name)
    hint = "Make one with `gicf score` or `gicf rescore`."
    if folder.is_folder() and (folder / "scores" / SUCCESS_FILE).exists():
        hint = f"Did you mean {folder / 'scores'}?"
    raise InputError(f"{folder} is not a finished scores table. {hint}")
