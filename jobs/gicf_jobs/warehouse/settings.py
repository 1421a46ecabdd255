"""The `rescore.` settings."""

from pydantic import Field, PositiveInt

from gicf_jobs.section import Section


class RescoreSettings(Section):
    max_deleted_share: float = Field(default=0.2, ge=0, le=1)
    """The share of the table's reviews that one snapshot may delete. Left unset, up to 5 reviews also pass."""
    hold_deletions: bool = True
    """Delete nothing while a row is too damaged to show its id, since any missing review could be that row."""
    file_reviews: PositiveInt = 50_000
    """About the most reviews in a new file. Smaller files make an edit cheaper, and a failure lose less."""
