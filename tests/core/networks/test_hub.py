import json
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
from huggingface_hub import constants

from gicf_core.encoders import Runtime, load_encoder, read_config
from gicf_core.errors import InputError
from gicf_core.languages import ENGLISH_ENCODER
from gicf_core.manifest import digest
from gicf_core.networks.hub import fetch_config, load_pretrained
from gicf_core.networks.transformer import TransformerNetwork


@pytest.fixture
def max_pooled(tiny_encoder, tmp_path):
    (shutil.copytree(tiny_encoder, folder := tmp_path / "encoder") / "1_Pooling").mkdir()
    flags = {"pooling_mode_mean_tokens": False, "pooling_mode_max_tokens": True}
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(flags))
    return folder


def test_max_pooling_is_followed_and_a_cpu_does_not_round_to_half_precision(max_pooled):
    texts = ["the battery is great", "it is awful", "great"]
    files = TransformerNetwork(*load_pretrained(str(max_pooled), None, None, None), 0, texts).export()
    assert read_config(files)["pooling"] == "max"
    exact = load_encoder(files, Runtime("float32")).encode(texts)
    for precision in ("float16", "bfloat16"):
        assert np.array_equal(load_encoder(files, Runtime(precision)).encode(texts), exact)


def test_a_dense_layer_is_refused_unless_the_pooling_is_set(max_pooled):
    (max_pooled / "modules.json").write_text(json.dumps([{"type": "sentence_transformers.models.Dense"}]))
    with pytest.raises(InputError, match="a Dense layer"):
        load_pretrained(str(max_pooled), None, None, None)
    assert read_config(load_pretrained(str(max_pooled), None, "mean", None)[1])["pooling"] == "mean"


NAME, COMMIT = "someone/encoder", "c0ffee" + "0" * 34


class Hub(ThreadingHTTPServer):
    """A model hub on loopback that serves one folder under any name, at COMMIT or at the commit asked for."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), HubHandler)
        self.folder, self.failing, self.is_mirror, self.revisions = folder, {}, False, set()

    def stop(self):
        self.shutdown()
        self.server_close()


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        revision, _, name = self.path.partition("/resolve/")[2].partition("/")
        file, hub = self.server.folder / name, self.server
        hub.revisions.add(revision)
        status = hub.failing.get(name, 200 if file.is_file() else 404)
        content = file.read_bytes() if status == 200 else b""
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if status == 200 or (status == 404 and not hub.is_mirror):
            self.send_header("X-Repo-Commit", COMMIT if revision == "main" else revision)
            self.send_header(*(("ETag", digest(content)) if status == 200 else ("X-Error-Code", "EntryNotFound")))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(max_pooled, tmp_path, monkeypatch):
    """The hub's client talks to this server alone, has an empty cache, and does not wait between its retries."""
    (max_pooled / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"Classification": "it: "}}))
    server = Hub(max_pooled)
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("time.sleep", lambda _: None)
    yield server
    server.stop()


def described(name=NAME):
    return read_config(load_pretrained(name, None, None, None)[1])


@pytest.mark.parametrize(
    ("file", "status"),
    [
        ("1_Pooling/config.json", 429),
        ("1_Pooling/config.json", 503),
        ("modules.json", 503),
        ("config_sentence_transformers.json", 429),
        ("tokenizer_config.json", 503),
        ("special_tokens_map.json", 429),
    ],
)
def test_a_busy_hub_is_not_taken_for_a_missing_file(hub, file, status):
    hub.failing[file] = status
    with pytest.raises(InputError, match=str(status)):
        described()
    hub.failing.clear()
    config = described()
    assert (config["pooling"], config["prefix"], config["revision"]) == ("max", "it: ", COMMIT)


@pytest.mark.parametrize("is_mirror", [False, True], ids=["hub", "mirror"])
def test_a_cached_encoder_loads_the_same_with_no_network(hub, is_mirror):
    hub.is_mirror = is_mirror  # Its 404 does not say what is missing. This encoder has no modules.json.
    online = load_pretrained(NAME, None, None, None)[1]
    hub.stop()
    assert load_pretrained(NAME, None, None, None)[1] == online


def test_a_mirror_that_has_lost_the_encoder_does_not_make_its_files_missing_for_good(hub):
    hub.is_mirror = True
    fetch_config(NAME)
    hub.failing = dict.fromkeys(["config.json", "1_Pooling/config.json"], 404)
    with pytest.raises(InputError, match="404"):
        described()
    hub.failing.clear()
    assert described()["pooling"] == "max"


def test_a_default_encoder_comes_from_its_pinned_commit(hub):
    config = described(ENGLISH_ENCODER)
    assert hub.revisions == {config["revision"]} == {"ffb93f3bd4047442299a41ebb6fa998a38507c52"}


def test_a_revision_is_known_without_torch(tmp_path):
    script = (
        "import sys; from gicf_core.networks.hub_files import encoder_revision as revision;"
        "print(revision(sys.argv[1])[:7], revision(sys.argv[2]), {'torch', 'transformers'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, ENGLISH_ENCODER, tmp_path], text=True)
    assert printed == "ffb93f3 None set()\n"


@pytest.mark.slow
def test_each_pinned_commit_downloads_and_declares_what_is_pinned_with_it():
    from gicf_core.networks.hub_files import PINNED, EncoderSource

    for name, pinned in PINNED.items():
        source = EncoderSource.open(name)
        assert source.folder.name == pinned.revision
        flags = source.optional_json("1_Pooling/config.json")
        assert [key for key, on in flags.items() if on is True] == [f"pooling_mode_{pinned.pooling}_tokens"]
        assert not source.optional_json("config_sentence_transformers.json").get("prompts")
