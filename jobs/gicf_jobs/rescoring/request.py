"""What one rescoring is asked to do, and what it answers."""

from dataclasses import dataclass, field

from gicf_core.model import SentimentModel
from gicf_core.units import Unit
from gicf_jobs.config import Settings
from gicf_jobs.rescoring.last_run import LastRun, recipe_of
from gicf_jobs.sources.source import Source
from gicf_jobs.stores.store import ScoresStore
from gicf_jobs.topics.assigning import Assigner


@dataclass(frozen=True)
class RescoreRequest:
    """The opened and checked arguments of `gicf rescore`."""

    model: SentimentModel
    source: Source
    store: ScoresStore
    snapshot: bool
    """Whether the source is all the reviews, so that one which it lacks was deleted."""
    settings: Settings
    unit: Unit = "sentence"
    assigner: Assigner | None = None
    last_run: LastRun | None = None
    """What the last run saw, if that still holds."""

    @property
    def topics(self) -> str:
        """The identity of the topics that the rows are to have; empty if they are to have none."""
        return self.assigner.identity if self.assigner else ""

    @property
    def recipe(self) -> str:
        """A hash that is equal for two runs that would make the same of the same source."""
        return recipe_of(self.settings, self.model.model_id, self.topics, self.snapshot)

    @property
    def is_idle(self) -> bool:
        """Whether nothing at all has changed since the last run."""
        return self.last_run is not None and self.last_run.stamps == self.source.stamps


@dataclass(frozen=True)
class Outcome:
    """What a rescoring did, or in a dry run would do."""

    counts: dict[str, int]
    rejected: dict[str, int]
    """Rows by reason."""
    digest: str
    """Of the source's reviews."""
    metrics: dict[str, float] = field(default_factory=dict)
