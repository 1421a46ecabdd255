import contextlib
import io
import json
import os
import re
import string
import subprocess
import sys
import sysconfig
import venv
from importlib import resources
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# On test-sized data the optimising compiler costs more time than it saves.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")


@pytest.fixture(scope="session")
def spark():
    from gicf_jobs.spark.session import SparkSettings, start_spark

    return start_spark(SparkSettings(master="local[2]"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public corpora; `inputs` lies beside it."""
    if not os.environ.get("GICF_DATA"):
        pytest.skip("GICF_DATA is not set")
    return Path(os.environ["GICF_DATA"]).resolve()


@pytest.fixture(scope="session")
def real_inputs(real_data):
    return real_data.parent / "inputs"


@pytest.fixture(scope="session", autouse=True)
def mlflow_store(tmp_path_factory):
    """One SQLite store for the whole session, which subprocesses inherit."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path_factory.mktemp('mlflow')}/mlflow.db")
        yield


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Converted encoders go to a folder of the session's. Downloads stay where they are."""
    from huggingface_hub.constants import HF_HOME

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def sample_reviews():
    """The demo's 320 model-written reviews: review_id, product, date, rating, text."""
    return Path(str(resources.files("gicf_jobs") / "sample" / "reviews.jsonl"))


@pytest.fixture(scope="session")
def gicf(spark):
    """Run a command in this process, on the shared Spark session, and return its `--json` object.

    A user's mistake arrives as the InputError that the real command line turns into exit status 2.
    """
    from gicf_jobs.cli import app

    def run(*arguments):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            app([*map(str, arguments), "--json"], standalone_mode=False)
        return json.loads(printed.getvalue())

    return run


@pytest.fixture(scope="session")
def gicf_process():
    """Run the real command line. One that starts Spark costs half a minute, so prefer `gicf`."""

    def run(*arguments, **options):
        # Without the gateway of this process's Spark, which the child would otherwise join.
        environment = {key: value for key, value in os.environ.items() if not key.startswith("PYSPARK_GATEWAY")}
        command = [sys.executable, "-m", "gicf_jobs", *map(str, arguments)]
        return subprocess.run(
            command, env=environment | options.pop("env", {}), capture_output=True, text=True, **options
        )

    return run


@pytest.fixture(scope="session")
def paper_run(gicf, sample_reviews, tmp_path_factory):
    """A finished `gicf run --preset paper --by product` on the sample: its work folder and its summary."""
    workdir = tmp_path_factory.mktemp("paper")
    return workdir, gicf("run", "--preset", "paper", "--input", sample_reviews, "--workdir", workdir, "--by", "product")


@pytest.fixture(scope="session")
def format1_model():
    """The stored model of format 1. Its table, work folder and MLflow model lie beside it."""
    return Path(__file__).parent / "stored" / "format1" / "model"


@pytest.fixture(scope="session")
def paper_model(format1_model, tmp_path_factory):
    """A small model as gicf writes one today. Its CNN and head, trained on the sample, are stored, to spare a run."""
    from gicf_core.manifest import HEAD_FILE, MANIFEST_FILE
    from gicf_core.model import SentimentModel, assemble
    from gicf_core.text.splitting import Splitter

    trained = SentimentModel.load(format1_model)
    encoder = {name: content for name, content in trained.files.items() if name not in (MANIFEST_FILE, HEAD_FILE)}
    description = trained.manifest | {"splitter": Splitter().words, "cues": {}, "languages": None}
    folder = tmp_path_factory.mktemp("paper-model") / "model"
    folder.mkdir()
    for name, content in assemble(encoder, trained.head, description).files.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(scope="session")
def opinion_model():
    """A stored `accurate` model of format 2, on a tiny encoder."""
    return Path(__file__).parent / "stored" / "format2" / "model"


@pytest.fixture(scope="session")
def scaled_model(paper_model, tmp_path_factory):
    """Makes a model with the stored one's encoder, and its head times a factor."""
    from gicf_core.head import Head
    from gicf_core.manifest import HEAD_FILE, MANIFEST_FILE
    from gicf_core.model import SentimentModel, assemble
    from gicf_jobs.base.storage import Location

    def make(factor):
        model, folder = SentimentModel.load(paper_model), tmp_path_factory.mktemp("scaled-model")
        encoder = {name: content for name, content in model.files.items() if name not in (MANIFEST_FILE, HEAD_FILE)}
        Location.parse(folder).write_files(
            assemble(encoder, Head(model.head.theta * factor), model.manifest | {"cues": {}}).files
        )
        return folder

    return make


@pytest.fixture(scope="session")
def tiny_encoder(sample_reviews, tmp_path_factory):
    """The folder of a real two-layer BERT with random weights and the sample's words, so nothing is downloaded."""
    import torch
    import transformers

    words = {*re.findall(r"[a-z]+", sample_reviews.read_text().lower()), "thumbs", "down", "awful", *":.,!?'"}
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words), *(f"##{c}" for c in string.ascii_lowercase)]
    pieces += sorted(set(string.ascii_lowercase) - words)
    folder = tmp_path_factory.mktemp("encoder")
    transformers.BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(pieces), max_position_embeddings=50, **shape)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture
def failing_writes(spark):
    """A context in which every Parquet write fails on the executors, for want of the codec."""

    @contextlib.contextmanager
    def failing():
        spark.conf.set("spark.sql.parquet.compression.codec", "lzo")
        try:
            yield
        finally:
            spark.conf.unset("spark.sql.parquet.compression.codec")

    return failing


@pytest.fixture(scope="session")
def python_without_gicf(tmp_path_factory):
    """An interpreter with gicf's dependencies, but neither gicf nor pyspark, as a cluster's nodes have."""
    venv.create(folder := tmp_path_factory.mktemp("python"), symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "gicf" not in entry.name and not entry.name.startswith(("pyspark", "py4j")):
            (packages / entry.name).symlink_to(entry)
    return folder / "bin" / "python"
