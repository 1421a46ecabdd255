"""The smallest possible store, `toy:FOLDER`, which keeps its rows in one file on the driver.

It shows what a new kind needs: one file like this, and its name in `gicf_jobs.stores.kinds.KINDS`.
"""

import hashlib
import pickle
from pathlib import Path

from gicf_jobs.base.storage import Location
from gicf_jobs.stores.change import Committed
from gicf_jobs.stores.frames import no_rows
from gicf_jobs.stores.origin import Origin
from gicf_jobs.stores.removals import FolderRemovalLog
from gicf_jobs.stores.store import ScoresStore


class ToyStore(ScoresStore):
    def __init__(self, name):
        super().__init__(name)
        self.file = Path(name.removeprefix("toy:")) / "scores.pickle"
        self._origin, self.rows = pickle.loads(self.file.read_bytes()) if self.file.exists() else (Origin(), [])

    @classmethod
    def open(cls, name, purpose, settings):
        return cls(name) if name.startswith("toy:") else None

    @property
    def origin(self):
        return self._origin

    @property
    def fingerprint(self):
        return hashlib.sha256(self.file.read_bytes()).hexdigest()

    @property
    def removals(self):
        return FolderRemovalLog(Location.parse(self.file.parent))

    def read(self, spark):
        return spark.createDataFrame(self.rows, self.origin.schema)

    def replace_reviews(self, spark, change):
        stored = self.read(spark) if self.has_rows else no_rows(spark, change.schema)
        self._save(change.origin, change.applied_to(stored).collect())
        return Committed(version=self.fingerprint)

    def erase_reviews(self, spark, ids, run_id):
        self._save(self.origin, [row for row in self.rows if row["review_id"] not in ids])
        return {}

    def _save(self, origin, rows):
        self.file.parent.mkdir(exist_ok=True)
        self.file.write_bytes(pickle.dumps((origin, rows)))
