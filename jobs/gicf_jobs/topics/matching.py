"""The names that the benchmark of topics still imports from here."""

from gicf_core.topics.matching import Matcher, assign_by_language

__all__ = ["Matcher", "assign_by_language"]
