"""A language model behind an OpenAI-compatible URL, which labels a sample of reviews and names found topics."""

from gicf_jobs.topics.language_model.cache import erase_cache
from gicf_jobs.topics.language_model.server import LanguageModelError
from gicf_jobs.topics.language_model.teacher import LanguageModelTeacher

__all__ = ["LanguageModelError", "LanguageModelTeacher", "erase_cache"]
