"""topics.yaml, which people edit. A clause's topic depends on its own text and on this file, and on nothing else."""

from typing import Any, Self

import yaml
from pydantic import Field, ValidationError, field_validator, model_validator

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import identity
from gicf_jobs.base.section import Section
from gicf_jobs.base.storage import Location
from gicf_jobs.sources.small_tables import read_small_text

FORMAT_VERSION = 1
CATALOGUE_FILE = "topics.yaml"
MOST_TOPICS = 200
_HEADING = """# Rename, delete or add topics. A new one needs only a name. To merge two, put their examples under one.
# Keep each id as it is, so that trends stay comparable. Words under `ignore`, such as brands, decide no topic.
"""


class Topic(Section):
    id: str | None = None
    name: str = Field(pattern=r"\S", max_length=200)
    examples: list[str] = Field(default_factory=list, max_length=1_000)

    @property
    def key(self) -> str:
        """What the `topic` column holds."""
        return self.id or self.name

    @field_validator("examples", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] * bool(value) if isinstance(value, str) else value


class Catalogue(Section):
    format_version: int = FORMAT_VERSION
    encoder: str | None = None
    foreign_encoder: str | None = None
    """For the clauses that are not in English. It must read the examples too."""
    ignore: list[str] = Field(default_factory=list)
    topics: list[Topic] = Field(min_length=1, max_length=MOST_TOPICS)
    no_topic: list[list[str]] = Field(default_factory=list)
    """Groups of examples that have no subject. A clause that is nearest to one of them gets no topic."""

    @classmethod
    def read(cls, path: str) -> Self:
        try:
            # BaseLoader keeps every value as text, so that a topic named `no` or an id of `007` survives.
            written: Any = yaml.load(read_small_text(path), yaml.BaseLoader)
            if not isinstance(written, dict) or not isinstance(written.get("topics"), list):
                raise InputError(f"{path} must hold `topics:`, and under it a list such as `- name: login`.")
            if written.get("format_version", "1") != str(FORMAT_VERSION):
                raise InputError(f"{path} has format version {written['format_version']}. Upgrade gicf.")
            topics = [{"name": each} if isinstance(each, str) else each for each in written["topics"]]
            return cls.model_validate({key: value for key, value in written.items() if value} | {"topics": topics})
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            raise InputError(f"{path} is not valid YAML" + (f" at line {mark.line + 1}." if mark else ".")) from None
        except ValidationError as error:
            first = error.errors()[0]
            place = " ".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"])
            raise InputError(f"{path}: {place or 'topics'}: {first['msg'].removeprefix('Value error, ')}.") from None

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        keys = [topic.key for topic in self.topics]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"two have the id or name '{twice[0]}'. To merge them, put their examples under one")
        return self

    def as_yaml(self) -> bytes:
        listed = yaml.safe_dump(self.model_dump(exclude_none=True), allow_unicode=True, sort_keys=False, width=1_000)
        return (_HEADING + listed).encode()

    def write(self, folder: Location) -> None:
        (folder / CATALOGUE_FILE).write_bytes(self.as_yaml())

    @property
    def identity(self) -> str:
        """Changes when any clause's topic could. A topic with an id and examples can be renamed freely."""
        return identity(
            [
                self.encoder,
                self.foreign_encoder,
                self.ignore,
                self.no_topic,
                [(topic.key, topic.examples or topic.name) for topic in self.topics],
            ]
        )
