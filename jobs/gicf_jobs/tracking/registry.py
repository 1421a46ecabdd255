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

_NAME_AND_ALIAS = re.compile(r"(?:models:/)?(?P<model>[\w.-]{1,200})@(?P<alias>[A-Za-z0-9_-]{1,200})")
_RESERVED_ALIAS = re.compile(r"(?i)latest|v\d+")


@dataclass(frozen=True)
class Alias:
    """A name that points to one version of a registered model."""

    model_name: str
    name: str

    @classmethod
    def parse(cls, written: str) -> Alias:
        """Return the alias that the user wrote as NAME@ALIAS, with or without `models:/` before it."""
        parts = _NAME_AND_ALIAS.fullmatch(written)
        if not parts:
            raise InputError(
                f"--to takes NAME@ALIAS in letters, digits, - and _, as in reviews@champion; got '{written}'."
            )
        if _RESERVED_ALIAS.fullmatch(parts["alias"]):
            raise InputError(f"MLflow reserves the alias '{parts['alias']}'. Choose another, such as champion.")
        return cls(parts["model"], parts["alias"])

    def __str__(self) -> str:
        return f"{self.model_name}@{self.name}"

    def holder(self) -> str | None:
        """Return the version that the alias points to, or None if it is not set.

        The registry does the matching, since each has its own rule: Unity Catalog stores aliases in lower case.
        """
        client = connect()
        from mlflow.exceptions import MlflowException

        try:
            return str(client.get_model_version_by_alias(self.model_name, self.name).version)
        except MlflowException as error:
            if _is_not_found(error):
                return None
            raise

    def version_uri(self, version: str) -> str:
        """Return the URI by which a version of the registered model is loaded."""
        return f"models:/{self.model_name}/{version}"

    def register(self, model: SentimentModel, run: Run) -> str:
        """Return the model's version under the registered name, making one if there is none. The alias stays."""
        if not self._is_name_registered():
            run.client.create_registered_model(self.model_name)
        known_version = self._find_version(model, run)
        if known_version:
            return known_version
        # A copy in this run, so that clearing away old training runs cannot break the alias.
        uri = log_model(run, model)
        tags = self._version_tags(model)
        if uri.startswith("models:/"):
            made = run.client.create_model_version(self.model_name, uri, run.id, tags, model_id=uri.rpartition("/")[2])
        else:  # An MLflow 2 server keeps a model among its run's artifacts.
            source = f"{run.client.get_run(run.id).info.artifact_uri}/model"
            made = run.client.create_model_version(self.model_name, source, run.id, tags)
        return str(made.version)

    def move_to(self, version: str) -> None:
        """Point the alias at a version."""
        connect().set_registered_model_alias(self.model_name, self.name, version)

    def command_to_restore(self, version: str | None) -> str:
        """Return a shell command that points the alias at `version` again, or removes it if that is None.

        A server's address is left to the environment, since it may hold a password.
        """
        uri = tracking_uri()
        store = f"MLFLOW_TRACKING_URI={shlex.quote(uri)} " if uri.startswith("sqlite:") else ""
        if version:
            call = f'set_registered_model_alias("{self.model_name}", "{self.name}", "{version}")'
        else:
            call = f'delete_registered_model_alias("{self.model_name}", "{self.name}")'
        return f"{store}{shlex.quote(sys.executable)} -c 'import mlflow; mlflow.MlflowClient().{call}'"

    def _is_name_registered(self) -> bool:
        client = connect()
        from mlflow.exceptions import MlflowException

        try:
            client.get_registered_model(self.model_name)
        except MlflowException as error:
            if _is_not_found(error):
                return False
            raise
        return True

    def _version_tags(self, model: SentimentModel) -> dict[str, str]:
        """Return the tags that say which model a version holds."""
        is_in_unity_catalog = self.model_name.count(".") == 2
        prefix = "gicf_" if is_in_unity_catalog else "gicf."  # Unity Catalog allows no dot in a tag's key.
        return {f"{prefix}model_id": model.model_id, f"{prefix}preset": model.manifest["preset"]}

    def _find_version(self, model: SentimentModel, run: Run) -> str | None:
        """Return the version that is tagged with this model's id, if there is one."""
        # Unity Catalog searches by name alone, and leaves the tags out of what it finds.
        for listed in run.client.search_model_versions(f"name = '{self.model_name}'"):
            tags = run.client.get_model_version(self.model_name, listed.version).tags
            if model.model_id in tags.values():
                return str(listed.version)
        return None


def _is_not_found(error: Any) -> bool:
    """Return whether an MlflowException says that a model or an alias does not exist."""
    if error.error_code == "INVALID_PARAMETER_VALUE":  # MLflow's own stores use this code for a missing alias.
        return "not found" in error.message
    return error.error_code in ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND")
