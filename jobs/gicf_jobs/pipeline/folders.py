"""The parts of a work folder that more than one step or command must find. Each step names its own folder."""

from gicf_core.units import Unit
from gicf_jobs.base.storage import Location

MODEL_FOLDER = "model"
TABLE_FOLDERS: dict[Unit, str] = {"sentence": "scores", "clause": "clauses"}
TOPICS_FOLDER = "topics"
SWEEP_FOLDER = "sweep"


def sweep_children(workdir: Location) -> list[Location]:
    """The work folders of the runs that sweeps have made in this one, in the order of their names."""
    folder = workdir / SWEEP_FOLDER
    return [entry for entry, info in folder.entries() if not info.is_file] if folder.is_folder() else []
