"""An alias in MLflow's model registry, such as reviews@champion."""

from __future__ import annotations

import re
import shlex
import sys
from dataclasses import dataclass
from typing import Any

from gicf_core.errors import InputError
from gicf_core.model import SentimentModel
from gicf_jobs.tracking.models import log_model
from gicf_jobs.tracking.runs import Run, connect, tracking_uri

_WRITTEN = re.compile(r"(?:models:/)?([\w.-]{1,200})@([A-Za-z0-9_-]{1,200})")
_RESERVED = re.compile(r"(?i)latest|v\d+")


@dataclass(frozen=True)
class Alias:
    model_name: str
    name: str

    @classmethod
    def parse(cls, written: str) -> Alias:
        if not (found := _WRITTEN.fullmatch(written)):
            raise InputError(
                f"--to takes NAME@ALIAS in letters, digits, - and _, as in reviews@champion; got '{written}'."
            )
        if _RESERVED.fullmatch(found[2]):
            raise InputError(f"MLflow reserves the alias '{found[2]}'. Choose another, such as champion.")
        return cls(found[1], found[2])

    def __str__(self) -> str:
        return f"{self.model_name}@{self.name}"

    def holder(self) -> str | None:
        """The version that it points to."""
        registered = self._registered()
        return str(registered.aliases[self.name]) if registered and self.name in registered.aliases else None

    def version_uri(self, version: str) -> str:
        return f"models:/{self.model_name}/{version}"

    def register(self, model: SentimentModel, run: Run) -> str:
        """The model's version under this name, made now unless there is one."""
        if self._registered() is None:
            run.client.create_registered_model(self.model_name)
        if known := self._version_of(model, run):
            return known
        # A copy in this run, so that clearing away old training runs cannot break the alias.
        uri, tags = log_model(run, model), self._tags(model)
        if uri.startswith("models:/"):
            made = run.client.create_model_version(self.model_name, uri, run.id, tags, model_id=uri.rpartition("/")[2])
        else:
            source = f"{run.client.get_run(run.id).info.artifact_uri}/model"
            made = run.client.create_model_version(self.model_name, source, run.id, tags)
        return str(made.version)

    def _tags(self, model: SentimentModel) -> dict[str, str]:
        """Unity Catalog, whose names have three parts, allows no dot in a tag's key."""
        separator = "_" if self.model_name.count(".") == 2 else "."
        return {f"gicf{separator}model_id": model.model_id, f"gicf{separator}preset": model.manifest["preset"]}

    def _version_of(self, model: SentimentModel, run: Run) -> str | None:
        """Unity Catalog searches by name alone, and leaves the tags out of what it finds."""
        found = run.client.search_model_versions(f"name = '{self.model_name}'")
        versions = (run.client.get_model_version(self.model_name, each.version) for each in found)
        return next((str(each.version) for each in versions if model.model_id in each.tags.values()), None)

    def move_to(self, version: str) -> None:
        connect().set_registered_model_alias(self.model_name, self.name, version)

    def command_to_restore(self, version: str | None) -> str:
        """A shell command. A server's address is left to the environment, since it may hold a password."""
        uri = tracking_uri()
        store = f"MLFLOW_TRACKING_URI={shlex.quote(uri)} " if uri.startswith("sqlite:") else ""
        names = f'"{self.model_name}", "{self.name}"'
        call = (
            f'set_registered_model_alias({names}, "{version}")'
            if version
            else f"delete_registered_model_alias({names})"
        )
        return f"{store}{shlex.quote(sys.executable)} -c 'import mlflow; mlflow.MlflowClient().{call}'"

    def _registered(self) -> Any:
        client = connect()
        from mlflow.exceptions import MlflowException

        try:
            return client.get_registered_model(self.model_name)
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND"):
                raise
            return None
