"""The base of every group of settings."""

from pydantic import BaseModel, ConfigDict

DEFAULT_ALLOWANCE = 5
"""So many rows pass a default limit, since one row is over any sensible share of a small table. A judgement."""


class Section(BaseModel):
    """A group of settings, typed and frozen. An unknown key is an error. A field's docstring is its documentation."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )

    def is_over(self, limit_name: str, count: int, total: int) -> bool:
        """Return whether `count` out of `total` is a greater share than the setting named `limit_name` allows.

        Unless the user set that limit, a few rows are always allowed, though never more than half of them.
        """
        user_set_it = limit_name in self.model_fields_set
        allowance = 0 if user_set_it else min(DEFAULT_ALLOWANCE, total // 2)
        return bool(count > allowance and count / total > getattr(self, limit_name))
