"""Models by name: a folder, an MLflow URI, or the starter."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path

from gicf_core.errors import InputError
from gicf_core.manifest import MANIFEST_FILE
from gicf_core.model import SentimentModel
from gicf_jobs import __version__
from gicf_jobs.base.installation import package_files, pinned
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.tracking.runs import Run, connect

MLFLOW_SCHEMES = ("runs:/", "models:/")
STARTER = "starter"
_REFERENCE_FILE = "model_uri.txt"
_HOLDS = "gicf.holds_model"
_LOADING_NEEDS = "ftfy mlflow numba numpy onnxruntime pyarrow safetensors tokenizers torch transformers"


def load_model(name: str, settings: Settings | None = None) -> SentimentModel:
    """Read the whole model now, so that an alias that moves later changes nothing."""
    precision = None if settings is None or settings.precision == "auto" else settings.precision
    if name.startswith(MLFLOW_SCHEMES):
        with tempfile.TemporaryDirectory() as folder:
            return SentimentModel.load(_download(name, folder), precision=precision)
    location = Location.parse(name)
    if not (location.is_folder() and (location / MANIFEST_FILE).exists()):
        if name == STARTER:
            return SentimentModel.load(STARTER, precision=precision)
        inside = location.is_folder() and (location / "model" / MANIFEST_FILE).exists()
        hint = f" Did you mean {location / 'model'}?" if inside else ""
        raise InputError(f"{name} is not a model folder: it has no {MANIFEST_FILE}.{hint}")
    return SentimentModel(location.read_files(), precision)


def _download(uri: str, folder: str) -> Path:
    connect()
    import mlflow

    if uri.startswith("runs:/") and "/" not in uri.removeprefix("runs:/").strip("/"):
        uri = f"{uri.rstrip('/')}/model"
    try:
        mlflow.artifacts.download_artifacts(uri, dst_path=folder)
    except (mlflow.exceptions.MlflowException, OSError) as error:
        raise InputError(f"Cannot fetch the model {uri}: {error}") from None
    if manifest := next(Path(folder).rglob(MANIFEST_FILE), None):
        return manifest.parent
    if reference := next(Path(folder).rglob(_REFERENCE_FILE), None):
        return _download(reference.read_text(), tempfile.mkdtemp(dir=folder))
    raise InputError(f"{uri} holds no gicf model.")


def log_model_once(run: Run, model: SentimentModel) -> str:
    """As `log_model`, unless an earlier run of the experiment holds it. `runs:/RUN/model` then refers to that."""
    experiment = run.client.get_run(run.id).info.experiment_id
    holding = f"tags.`{_HOLDS}` = '{model.model_id}' and tags.`gicf.version` = '{__version__}'"
    for earlier in run.client.search_runs([experiment], holding, max_results=1):
        if _still_exists(uri := earlier.data.tags["gicf.model_uri"]):
            with _as_pyfunc(model, stored_at=uri) as folder:
                (folder / _REFERENCE_FILE).write_text(uri)
                run.client.log_artifacts(run.id, str(folder), "model")
            run.set_tags({"gicf.model_id": model.model_id, "gicf.model_uri": uri})
            return str(uri)
    return log_model(run, model)


def _still_exists(uri: str) -> bool:
    import mlflow

    with suppress(mlflow.exceptions.MlflowException, OSError):
        if uri.startswith("models:/"):  # A deleted model keeps its files for a while.
            connect().get_logged_model(uri.removeprefix("models:/"))
        return bool(mlflow.artifacts.list_artifacts(uri))
    return False


def log_model(run: Run, model: SentimentModel) -> str:
    """Log a pyfunc with a signature, and return its URI."""
    with _as_pyfunc(model) as folder:
        return _upload(run, folder, model.model_id)


@contextmanager
def _as_pyfunc(model: SentimentModel, stored_at: str | None = None) -> Iterator[Path]:
    import mlflow
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    signature = ModelSignature(
        Schema([ColSpec("string", "text")]), Schema([ColSpec("double")]), ParamSchema([ParamSpec("unit", "string", "")])
    )
    # The model then checks its own input. MLflow's check would refuse a plain list, or a lone column of another name.
    signature._is_signature_from_type_hint = True
    with tempfile.TemporaryDirectory() as temporary, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        folder = Path(temporary)
        Location.parse(folder / "model").write_files({} if stored_at else model.files)
        Location.parse(folder).write_files(package_files("gicf_core"))
        (folder / "gicf_pyfunc.py").write_bytes((resources.files(__package__) / "pyfunc.py").read_bytes())
        mlflow.pyfunc.save_model(
            str(folder / "pyfunc"),
            python_model=str(folder / "gicf_pyfunc.py"),
            artifacts=None if stored_at else {"model": str(folder / "model")},
            model_config={"model_uri": stored_at} if stored_at else None,
            code_paths=[str(folder / "gicf_core")],
            signature=signature,
            pip_requirements=[pinned(name) for name in _LOADING_NEEDS.split()],
            metadata={"gicf_model_id": model.model_id},
        )
        yield folder / "pyfunc"


def _upload(run: Run, folder: Path, model_id: str) -> str:
    import mlflow

    experiment = run.client.get_run(run.id).info.experiment_id
    try:
        logged = run.client.create_logged_model(experiment, "model", run.id, {"gicf.model_id": model_id})
    except mlflow.exceptions.MlflowException as error:
        if error.error_code != "ENDPOINT_NOT_FOUND":
            raise
        # An MLflow 2 server has no logged models, and keeps a model among its run's artifacts.
        run.client.log_artifacts(run.id, str(folder), "model")
        uri = f"runs:/{run.id}/model"
    else:
        run.client.log_model_artifacts(logged.model_id, str(folder))
        run.client.finalize_logged_model(logged.model_id, "READY")
        run.client.log_outputs(run.id, [mlflow.entities.LoggedModelOutput(logged.model_id, step=0)])
        uri = str(logged.model_uri)
    run.set_tags({"gicf.model_id": model_id, "gicf.model_uri": uri, _HOLDS: model_id})
    return uri
