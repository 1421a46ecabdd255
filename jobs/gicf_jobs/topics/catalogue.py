"""The names under which the pipeline still reads a topics file."""

from gicf_core.topics import catalogue
from gicf_jobs.topics.topics_file import CATALOGUE_FILE, read_catalogue

__all__ = ["CATALOGUE_FILE", "Catalogue"]


class Catalogue(catalogue.Catalogue):
    @staticmethod
    def read(path: str) -> catalogue.Catalogue:
        return read_catalogue(path)
