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
        same = f"name = '{self.model_name}' and tags.`gicf.model_id` = '{model.model_id}'"
        if known := run.client.search_model_versions(same, max_results=1):
            return str(known[0].version)
        # A copy in this run, so that clearing away old training runs cannot break the alias.
        uri, tags = log_model(run, model), {"gicf.model_id": model.model_id, "gicf.preset": model.manifest["preset"]}
        made = run.client.create_model_version(self.model_name, uri, run.id, tags, model_id=uri.rpartition("/")[2])
        return str(made.version)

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
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None
