"""The base of every group of settings."""

from pydantic import BaseModel, ConfigDict

DEFAULT_ALLOWANCE = 5
"""One row would be over any sensible share of a small table."""


class Section(BaseModel):
    """Typed and frozen; an unknown key is an error. Each field's docstring is its documentation."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )

    def is_over(self, share: str, count: int, total: int) -> bool:
        """Whether `count` passes the limit in the field `share`. Unless the user set it, a few always pass."""
        allowance = 0 if share in self.model_fields_set else min(DEFAULT_ALLOWANCE, total // 2)
        return bool(count > allowance and count / total > getattr(self, share))
