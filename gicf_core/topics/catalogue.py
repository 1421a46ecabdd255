"""The catalogue of topics. A clause's topic depends on its own review and on the catalogue, and on nothing else."""

import hashlib
import json
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

FORMAT_VERSION = 1
RULES_VERSION = 2
"""Raise this with any change that gives a clause another topic under the same catalogue. It counts in `identity`."""
MOST_TOPICS = 200


class _Frozen(BaseModel):
    """Typed and frozen; an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Topic(_Frozen):
    """One problem that one team could fix."""

    id: str | None = None
    name: str = Field(pattern=r"\S", max_length=200)
    defining_name: str | None = None
    """The name that defines it in place of `name`, which can then change without moving a clause."""
    description: str | None = None
    theme: str | None = None
    """The name of the group of topics that it belongs to."""
    examples: list[str] = Field(default_factory=list, max_length=1_000)
    counter_examples: list[str] = Field(default_factory=list, max_length=1_000)
    """Clauses that look like this topic and are not."""
    always: list[str] = Field(default_factory=list, max_length=1_000)
    """Clauses that get this topic, word for word, however they fit."""
    merged: list["Topic"] = Field(default_factory=list, max_length=MOST_TOPICS)
    """Topics that were merged into this one. A clause that fits one of them gets this one."""

    @property
    def key(self) -> str:
        """What the `topic` column holds."""
        return self.id or self.name

    @property
    def wording(self) -> list[str]:
        """The texts beside the examples that define it. With an id and examples, it can be renamed freely."""
        name = self.defining_name or (None if self.id and self.examples else self.name)
        if name and self.description:
            return [name, self.description, f"{name}: {self.description}"]
        return [text for text in (name, self.description) if text]

    @property
    def parts(self) -> list["Topic"]:
        """The topic itself, and each one that was merged into it.

        Each has only its own counter-examples, since those of one are often typical clauses of another.
        """
        return [self, *(part for topic in self.merged for part in topic.parts)]

    @field_validator("examples", "counter_examples", "always", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        if isinstance(value, str):
            return [value] if value else []
        return value


class Catalogue(_Frozen):
    """The topics, and all else that decides which of them a clause has."""

    format_version: int = FORMAT_VERSION
    encoder: str | None = None
    foreign_encoder: str | None = None
    """For the clauses that are not in English. It must read the examples too."""
    ignore: list[str] = Field(default_factory=list)
    topics: list[Topic] = Field(min_length=1, max_length=MOST_TOPICS)
    no_topic: list[list[str]] = Field(default_factory=list)
    """Groups of examples that have no subject. A clause that is nearest to one of them gets no topic."""
    learned: bytes | None = Field(default=None, exclude=True, repr=False)
    """The weights that were learned from labels, as safetensors. They hold no text."""

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        keys = [topic.key for topic in self.topics]
        twice = [key for key in keys if keys.count(key) > 1]
        if twice:
            raise ValueError(f"two have the id or name '{twice[0]}'. To merge, list one under the other's `merged`")
        return self

    @property
    def identity(self) -> str:
        """A hash that changes when any clause's topic could."""
        definitions = [(topic.key, topic.wording, topic.examples, topic.counter_examples) for topic in self.topics]
        learned = hashlib.sha256(self.learned or b"").hexdigest()
        deciding = [RULES_VERSION, self.encoder, self.foreign_encoder, self.ignore, self.no_topic, definitions, learned]
        corrected = [topic.model_dump() for topic in self.topics if topic.always or topic.merged]
        if corrected:  # Only then, so that a stored table keeps the identity of its topics.
            deciding.append(json.dumps(corrected))
        return hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()[:16]
