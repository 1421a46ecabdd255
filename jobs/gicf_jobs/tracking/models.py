"""Loading a model by any of its names (a folder, an MLflow URI, "starter"), and logging one to MLflow."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path

from gicf_core.encoders import required_packages
from gicf_core.errors import InputError
from gicf_core.manifest import MANIFEST_FILE
from gicf_core.model import STARTER as STARTER
from gicf_core.model import SentimentModel
from gicf_jobs import __version__
from gicf_jobs.base.installation import package_files, pinned
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.tracking.runs import Run, connect

MLFLOW_SCHEMES = ("runs:/", "models:/")
_REFERENCE_FILE = "model_uri.txt"
"""In a run that did not upload its model again, this holds the URI of the earlier upload."""
_HOLDS_MODEL_TAG = "gicf.holds_model"
"""The `model_id`, on the run that uploaded the model's files."""
_PACKAGES_OF_EVERY_MODEL = ("ftfy", "mlflow", "numba", "numpy", "pandas", "pyarrow", "safetensors")


def load_model(name: str, settings: Settings | None = None) -> SentimentModel:
    """Open the model that `--model` names. It is read whole, so an alias that moves later changes nothing."""
    precision = None if settings is None or settings.precision == "auto" else settings.precision
    if name.startswith(MLFLOW_SCHEMES):
        with tempfile.TemporaryDirectory() as folder:
            return SentimentModel.load(_download(name, folder), precision=precision)
    location = Location.parse(name)
    if location.is_folder() and (location / MANIFEST_FILE).exists():
        return SentimentModel(location.read_files(), precision)
    if name == STARTER:
        return SentimentModel.load(STARTER, precision=precision)
    is_work_folder = location.is_folder() and (location / "model" / MANIFEST_FILE).exists()
    hint = f" Did you mean {location / 'model'}?" if is_work_folder else ""
    raise InputError(f"{name} is not a model folder: it has no {MANIFEST_FILE}.{hint}")


def _download(uri: str, folder: str) -> Path:
    """Download an MLflow model into `folder`, following a reference, and return the gicf model's folder inside it."""
    connect()
    import mlflow

    is_whole_run = uri.startswith("runs:/") and "/" not in uri.removeprefix("runs:/").strip("/")
    if is_whole_run:
        uri = f"{uri.rstrip('/')}/model"
    try:
        mlflow.artifacts.download_artifacts(uri, dst_path=folder)
    except (mlflow.exceptions.MlflowException, OSError) as error:
        raise InputError(f"Cannot fetch the model {uri}: {error}") from None
    manifest = next(Path(folder).rglob(MANIFEST_FILE), None)
    if manifest:
        return manifest.parent
    reference = next(Path(folder).rglob(_REFERENCE_FILE), None)
    if reference:
        return _download(reference.read_text(), tempfile.mkdtemp(dir=folder))
    raise InputError(f"{uri} holds no gicf model.")


def log_model(run: Run, model: SentimentModel) -> str:
    """Log the model as an MLflow pyfunc with a signature, and return its URI."""
    with _as_pyfunc(model) as folder:
        uri = _upload(run, folder, model.model_id)
    run.set_tags({"gicf.model_id": model.model_id, "gicf.model_uri": uri, _HOLDS_MODEL_TAG: model.model_id})
    return uri


def log_model_once(run: Run, model: SentimentModel) -> str:
    """As `log_model`, unless an earlier run of the experiment holds the model. `runs:/RUN/model` then refers to it."""
    uri = _earlier_upload(run, model.model_id)
    if uri is None:
        return log_model(run, model)
    with _as_pyfunc(model, stored_at=uri) as folder:
        (folder / _REFERENCE_FILE).write_text(uri)
        run.client.log_artifacts(run.id, str(folder), "model")
    run.set_tags({"gicf.model_id": model.model_id, "gicf.model_uri": uri})
    return uri


def _earlier_upload(run: Run, model_id: str) -> str | None:
    """The URI at which this version of gicf last logged the model in the run's experiment, if it is still there."""
    import mlflow

    experiment = run.client.get_run(run.id).info.experiment_id
    condition = f"tags.`{_HOLDS_MODEL_TAG}` = '{model_id}' and tags.`gicf.version` = '{__version__}'"
    earlier_runs = run.client.search_runs([experiment], condition, max_results=1)
    if not earlier_runs:
        return None
    uri: str = earlier_runs[0].data.tags["gicf.model_uri"]
    with suppress(mlflow.exceptions.MlflowException, OSError):
        if uri.startswith("models:/"):  # A deleted model keeps its files for a while, but this call then raises.
            connect().get_logged_model(uri.removeprefix("models:/"))
        if mlflow.artifacts.list_artifacts(uri):
            return uri
    return None


def model_requirements(model: SentimentModel) -> list[str]:
    """What the MLflow model needs, at the versions installed here. An int8 or CNN model needs no torch."""
    names = [*_PACKAGES_OF_EVERY_MODEL, *required_packages(model.files, model.precision)]
    return [pinned(name) for name in sorted(names)]


@contextmanager
def _as_pyfunc(model: SentimentModel, stored_at: str | None = None) -> Iterator[Path]:
    """A temporary folder that holds the MLflow model. With `stored_at`, it refers to that URI for the model's files."""
    import mlflow
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

    signature = ModelSignature(
        inputs=Schema([ColSpec("string", "text")]),
        outputs=Schema([ColSpec("double")]),
        params=ParamSchema([ParamSpec("unit", "string", "")]),
    )
    # The model then checks its own input. MLflow's check would refuse a plain list, or a lone column of another name.
    signature._is_signature_from_type_hint = True
    with tempfile.TemporaryDirectory() as temporary, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        folder = Path(temporary)
        Location.parse(folder).write_files(package_files("gicf_core"))
        (folder / "gicf_pyfunc.py").write_bytes((resources.files(__package__) / "pyfunc.py").read_bytes())
        config: dict[str, str] = {"precision": model.precision}
        artifacts = None
        if stored_at:
            config["model_uri"] = stored_at
        else:
            Location.parse(folder / "model").write_files(model.files)
            artifacts = {"model": str(folder / "model")}
        mlflow.pyfunc.save_model(
            str(folder / "pyfunc"),
            python_model=str(folder / "gicf_pyfunc.py"),
            artifacts=artifacts,
            model_config=config,
            code_paths=[str(folder / "gicf_core")],
            signature=signature,
            pip_requirements=model_requirements(model),
            metadata={"gicf_model_id": model.model_id},
        )
        yield folder / "pyfunc"


def _upload(run: Run, folder: Path, model_id: str) -> str:
    """Upload a saved MLflow model as the run's output, and return its URI."""
    import mlflow

    experiment = run.client.get_run(run.id).info.experiment_id
    try:
        logged = run.client.create_logged_model(experiment, "model", run.id, {"gicf.model_id": model_id})
    except mlflow.exceptions.MlflowException as error:
        if error.error_code != "ENDPOINT_NOT_FOUND":
            raise
        # An MLflow 2 server has no logged models, and keeps a model among its run's artifacts.
        run.client.log_artifacts(run.id, str(folder), "model")
        return f"runs:/{run.id}/model"
    run.client.log_model_artifacts(logged.model_id, str(folder))
    run.client.finalize_logged_model(logged.model_id, "READY")
    run.client.log_outputs(run.id, [mlflow.entities.LoggedModelOutput(logged.model_id, step=0)])
    return str(logged.model_uri)
