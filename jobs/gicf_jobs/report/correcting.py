"""What the page needs to save corrections: the user's files as they are, and the commands that take the new ones."""

import base64
import shlex
from dataclasses import dataclass
from typing import Any, Self

from gicf_core.errors import InputError
from gicf_core.topics.labels import Labels
from gicf_jobs.base import console
from gicf_jobs.base.outputs import Output, identity
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.sources.detection.ratings import RatingScale
from gicf_jobs.stores.reading import ScoresTable
from gicf_jobs.topics.editable_files import content_identity
from gicf_jobs.topics.topics_file import CATALOGUE_FILE, CORRECTED_MARK, TopicsFile
from gicf_jobs.topics.user_labels import UserLabels


@dataclass(frozen=True)
class EditableTopics:
    """A topics folder's topics.yaml and labels, as they are now."""

    folder: Location
    file: TopicsFile
    file_identity: str
    user_labels: UserLabels
    labels: Labels

    @classmethod
    def read(cls, folder: Location) -> Self | None:
        """Read the files, or warn and return None if one has gone or has a mistake."""
        location = folder / CATALOGUE_FILE
        try:
            file = TopicsFile.read(str(location))
            user_labels = UserLabels.read(folder, None)
            labels = user_labels.parse(file.catalogue)
        except InputError as error:
            console.warn(f"The topics cannot be corrected in this report. {error}")
            return None
        return cls(folder, file, content_identity(location.read_bytes()), user_labels, labels)

    @property
    def sampled_ids(self) -> list[str]:
        """The reviews that people are asked to label, in the order of the draw."""
        return list(self.user_labels.memory.sample)

    def describe(self) -> dict[str, Any]:
        """Return what `data/saving.js` reads."""
        weights = self.file.catalogue.learned
        labels = [[review_id, sorted(keys)] for review_id, keys in self.labels.items()]
        return {
            # The browser keeps unsaved work under this name, so that it outlasts a report that is made again.
            "folder": identity(str(self.folder)),
            "text": self.file.text,
            "mark": CORRECTED_MARK,
            "file_identity": self.file_identity,
            "weights": base64.b64encode(weights).decode() if weights else None,
            "sample": self.sampled_ids,
            "labels": labels,
            "labelled_in_file": list(self.user_labels.memory.filled),
        }


def commands_to_repeat(
    table: ScoresTable, topics: Output, report: Location, scale: RatingScale | None, settings: Settings
) -> dict[str, str]:
    """Return the shell commands that make these topics and this report again. The page adds its files to the first.

    They read the stored scores, so they need neither the source nor its options, which may hold a password.
    """
    counting = ["gicf", "topics", "--scores", table.name, "--output", str(topics.location)]
    if topics.inputs["by"]:
        counting += ["--by", topics.inputs["by"]]
    model = topics.location.parent / "model"
    if "model_id" in topics.inputs and Output.read(model):
        counting += ["--model", str(model)]
    for name in ("seed", "topics.encoder"):
        if topics.inputs.get(name):
            counting += ["--set", f"{name}={topics.inputs[name]}"]

    reporting = ["gicf", "report", "--scores", table.name, "--topics", str(topics.location), "--output", str(report)]
    teaching = _language_model_options(topics, settings)
    counting += teaching
    reporting += teaching  # The next page takes the name of the key's variable from here.
    if scale:
        reporting += ["--set", f"input.rating_scale={scale.as_setting}"]
    if "max_reviews" in settings.report.model_fields_set:
        reporting += ["--set", f"report.max_reviews={settings.report.max_reviews}"]
    return {"topics_command": shlex.join(counting), "report_command": shlex.join(reporting)}


def _language_model_options(topics: Output, settings: Settings) -> list[str]:
    """Return the options by which the language model that taught the topics, if any, teaches the corrected ones."""
    url = topics.inputs.get("topics.llm.url")
    if not url:
        return []
    values = {name: value for name, value in topics.inputs.items() if name.startswith("topics.llm.")}
    if settings.topics.llm.key and settings.topics.llm.url == url:
        values["topics.llm.key"] = settings.topics.llm.key  # It is env:NAME, and never the key itself.
    return [word for name, value in values.items() for word in ("--set", f"{name}={value}")]
