"""MLflow: an embedded SQLite store that all runs share, or the server in MLFLOW_TRACKING_URI."""

from __future__ import annotations

import json
import logging
import math
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from gicf_core.errors import GicfError
from gicf_jobs import __version__
from gicf_jobs.config import Settings
from gicf_jobs.spark.session import SparkSettings, start_spark, starts_own_jvm

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from gicf_core.model import SentimentModel

Result = dict[str, Any]
"""What a job returns, and `--json` prints."""

PROBE_TIMEOUT_S = 4
"""How long a server has to answer before a job starts. A judgement."""
CURVE_POINTS = 100
"""Enough to show a training curve's shape. A round number."""
# Lengths that MLflow's stores accept.
_DATASET_NAME_CHARS = 200
_DATASET_DIGEST_CHARS = 32
_ERROR_CHARS = 1000
# Defaults only. MLflow's own would retry a dead server for many minutes.
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}


def tracking_uri() -> str:
    """Return MLFLOW_TRACKING_URI, or else the address of the SQLite store in the user's data folder."""
    home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share").absolute()
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home / 'gicf' / 'mlflow.db'}"


def connect() -> MlflowClient:
    """Return a client of the tracking store. MLflow is imported only now, since that takes seconds."""
    uri = tracking_uri()
    client = _connect(uri)
    import mlflow

    # Resolving `runs:/` and `models:/` goes by MLflow's global setting, not by a client.
    if mlflow.get_tracking_uri() != uri:
        mlflow.set_tracking_uri(uri)
    return client


def start_beside_spark(settings: SparkSettings) -> None:
    """Open MLflow while a local JVM starts. A failure of either comes again inside the run, which records it."""
    if starts_own_jvm(settings):
        _prepare(tracking_uri())
        import_module("pandas")  # Both import it, and two threads must not do so at once.
        with ThreadPoolExecutor(1) as background, suppress(GicfError):
            background.submit(connect)
            start_spark(settings)


@cache
def _prepare(uri: str) -> None:
    """Do what must come before MLflow is imported: check that a server answers, and set MLflow's variables."""
    if uri.startswith(("http://", "https://")):
        _check_server_answers(uri)
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)


@cache
def _connect(uri: str) -> MlflowClient:
    _prepare(uri)
    import mlflow

    logging.getLogger("alembic").setLevel(logging.ERROR)
    with _one_at_a_time(uri):
        return mlflow.MlflowClient(uri)


def _check_server_answers(uri: str) -> None:
    """Fail quickly if the server is down. Any HTTP answer will do: MLflow itself deals with credentials."""
    import requests

    try:
        requests.get(f"{uri.rstrip('/')}/health", timeout=PROBE_TIMEOUT_S, allow_redirects=False)
    except requests.exceptions.SSLError:
        return  # It answered; certificates are for MLflow's own settings to judge.
    except requests.RequestException:
        server = urlsplit(uri).netloc.rpartition("@")[2]  # Without a user and password.
        raise GicfError(f"The MLflow server at {server} does not answer. Check MLFLOW_TRACKING_URI.") from None


def _sqlite_file(uri: str) -> Path | None:
    return Path(uri.removeprefix("sqlite:///")).absolute() if uri.startswith("sqlite:///") else None


@contextmanager
def _one_at_a_time(uri: str) -> Iterator[None]:
    """Lock a SQLite store for the block. Two processes that create one at once would both run its migrations."""
    database = _sqlite_file(uri)
    if database is None:
        yield
        return
    from filelock import FileLock

    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{database}.lock"):
        yield


def experiment_id(settings: Settings) -> str:
    """Return the id of the experiment that the settings name, creating it if there is none."""
    client = connect()
    uri = tracking_uri()
    name = settings.mlflow.experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or "gicf"
    if uri.startswith("databricks") and not name.startswith("/"):
        name = f"/Shared/{name}"  # There an experiment is a path in the workspace.
    with _one_at_a_time(uri):
        found = client.get_experiment_by_name(name)
        if found:
            if found.lifecycle_stage != "active":
                raise GicfError(f"The MLflow experiment '{name}' is deleted. Restore it, or set mlflow.experiment.")
            return str(found.experiment_id)
        # Otherwise artifacts would land under whichever folder the first run started in.
        database = _sqlite_file(uri)
        artifacts = (database.parent / "artifacts").as_uri() if database else None
        # Without this tag, MLflow's pages open on their view for language-model traces.
        return client.create_experiment(name, artifacts, {"mlflow.experimentKind": "custom_model_development"})


class Run:
    """An open MLflow run, to which a job logs. Get one from `track`.

    `gicf forget` cannot reach MLflow, so log what quotes reviews only if `mlflow.upload_report` is set.
    """

    def __init__(self, client: MlflowClient, run_id: str) -> None:
        self.client = client
        self.id = run_id

    def log_params(self, params: Mapping[str, object]) -> None:
        """Log parameters as text. MLflow does not let one be changed afterwards."""
        from mlflow.entities import Param

        self.client.log_batch(self.id, params=[Param(key, str(value)) for key, value in params.items()])

    def set_tags(self, tags: Mapping[str, object]) -> None:
        """Set tags as text, replacing any of the same names."""
        from mlflow.entities import RunTag

        self.client.log_batch(self.id, tags=[RunTag(key, str(value)) for key, value in tags.items()])

    def log_counts(self, counts: Mapping[str, int], rejected: Mapping[str, int], model_id: str) -> Result:
        """Log a scoring's row counts, and return them as `--json` prints them."""
        by_reason = {f"rejected.{reason}": count for reason, count in rejected.items()}
        self.log_metrics({**counts, "reviews_rejected": sum(rejected.values()), **by_reason})
        return {**counts, "rejected": dict(rejected), "model_id": model_id, "run_id": self.id}

    def log_file(self, path: str, content: bytes) -> None:
        """Upload `content` as the artifact at that path in the run."""
        folder, _, name = path.rpartition("/")
        with tempfile.TemporaryDirectory() as temporary:
            file = Path(temporary) / name
            file.write_bytes(content)
            self.client.log_artifact(self.id, str(file), folder or None)

    def log_metrics(self, metrics: Mapping[str, float]) -> None:
        """Log metrics that have one value each."""
        self.log_curves({name: [(0, value)] for name, value in metrics.items()})

    def log_curves(self, curves: Mapping[str, Sequence[Sequence[float]]]) -> None:
        """Log metrics that change over a training. Each curve is a list of (step, value)."""
        from mlflow.entities import Metric

        now_ms = int(time.time() * 1000)
        points = [Metric(name, float(value), now_ms, int(step)) for name in curves for step, value in curves[name]]
        self.client.log_batch(self.id, metrics=points)

    def log_dataset(self, role: str, name: str, digest: str) -> None:
        """Record which data the run used in a role, such as "training" or "test".

        `digest` is of the content, so equal data has an equal record wherever it is kept.
        """
        from mlflow.entities import Dataset, DatasetInput, InputTag

        short_name = name.rstrip("/").rpartition("/")[2][:_DATASET_NAME_CHARS]
        dataset = Dataset(short_name, digest[:_DATASET_DIGEST_CHARS], "local", json.dumps({"uri": name}))
        self.client.log_inputs(self.id, [DatasetInput(dataset, [InputTag("mlflow.data.context", role)])])
        self.set_tags({f"gicf.data.{role}": digest})

    @contextmanager
    def timed(self, name: str) -> Iterator[None]:
        """Log how long the block takes, as the metric `seconds.NAME`."""
        started = time.monotonic()
        yield
        self.log_metrics({f"seconds.{name}": time.monotonic() - started})


@contextmanager
def track(
    settings: Settings,
    command: str,
    params: Mapping[str, object] | None = None,
    model: SentimentModel | None = None,
    parent: Run | None = None,
    name: str | None = None,
) -> Iterator[Run]:
    """Yield a new MLflow run for a command. It ends with the block: FINISHED, or FAILED with the cause.

    `model` is one that the command uses. It is recorded, with the settings that bear on its scores.
    """
    client = connect()
    tags = {"gicf.command": command, "gicf.version": __version__, "mlflow.source.name": f"gicf {command}"}
    if model:
        tags |= {"gicf.model_id": model.model_id, "gicf.preset": model.manifest["preset"]}
    if parent:
        tags["mlflow.parentRunId"] = parent.id
    run = Run(client, client.create_run(experiment_id(settings), tags=tags, run_name=name).info.run_id)
    try:
        scoring_settings = settings.public("precision", "input.", "spark.") if model else {}
        run.log_params({**scoring_settings, **(params or {})})
        with run.timed("total"):
            yield run
    except BaseException as error:
        with suppress(Exception):  # The server may be what failed; the first error is the one to show.
            run.set_tags({"gicf.error": _describe_error(error, settings.mlflow.upload_report)})
            client.set_terminated(run.id, "FAILED")
        raise
    client.set_terminated(run.id, "FINISHED")


def _describe_error(error: BaseException, may_quote_reviews: bool) -> str:
    """Return what MLflow is told of a failure: its type, and its message only where that is safe.

    gicf's own messages may quote a row. A library's may hold a connection string too, so those are never logged.
    """
    kind = type(error).__name__
    if may_quote_reviews and isinstance(error, GicfError):
        return f"{kind}: {error}"[:_ERROR_CHARS]
    return kind


def thin_curve(values: Sequence[float]) -> list[Any]:
    """Reduce a value for each step to at most CURVE_POINTS pairs of (step, mean since the last pair)."""
    stride = max(1, math.ceil(len(values) / CURVE_POINTS))
    points = []
    for first in range(0, len(values), stride):
        part = values[first : first + stride]
        points.append((first + len(part), sum(part) / len(part)))
    return points
