from pathlib import Path

import pytest

from gicf_core.errors import InputError
from gicf_jobs.config import Settings, load_settings
from gicf_jobs.pipeline.presets import apply_preset

ROOT = Path(__file__).parents[2]


def test_later_sources_win_over_the_preset(tmp_path):
    config = tmp_path / "settings.yaml"
    config.write_text(
        "\ufeffpreset: paper\nseed: 1\ntrain:\n  epochs: 5\ninput:\n  text_col: no\n  id_col: 007\nspark:\n"
    )
    settings = load_settings(
        str(config), ["seed=2", "input.rating_col=x", "spark.conf.a.b=1"], {"input.rating_col": "y"}
    )
    settings = apply_preset(settings)
    assert (settings.seed, settings.train.epochs, settings.train.group_weight) == (2, 5, 0.04)
    assert (settings.input.text_col, settings.input.id_col, settings.input.rating_col) == ("no", ["007"], "y")
    assert settings.spark.conf == {"a.b": "1"}


def test_another_way_to_set_the_band_replaces_the_presets():
    assert apply_preset(load_settings(None, ["preset=paper", "neutral.coverage=0.7"])).neutral.band is None


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["train.epoch=2"], "Did you mean 'train.epochs'"),
        (["epochs=2"], "Did you mean 'train.epochs'"),
        (["train.epochs=0"], "train.epochs: should be greater than 0"),
        (["train.gamma=nan"], "train.gamma"),
        (["preset=quick"], r"accurate \(the default\), fast or paper; got 'quick'"),
        (["seed"], "key=value"),
        (["neutral.band=0.1", "neutral.coverage=0.5"], "only one"),
        (["topics.llm.model=small"], "topics.llm: set url and model together"),
        (["topics.llm.max_reviews=0"], "topics.llm.max_reviews: should be greater than 0"),
    ],
)
def test_mistakes_are_named(assignments, message):
    with pytest.raises(InputError, match=message):
        apply_preset(load_settings(None, assignments))


def test_secrets_are_not_among_the_logged_settings():
    settings = load_settings(None, ["input.options.password=hunter2", "spark.conf.fs.key=hunter2"])
    assert "hunter2" not in str(settings.public())


@pytest.mark.parametrize("secret", ["key=hunter2", "url=http://me:hunter2@localhost", "url=http://localhost?k=hunter2"])
def test_a_language_models_secret_is_refused_and_not_repeated(secret):
    with pytest.raises(InputError, match=r"topics\.llm") as refusal:
        load_settings(None, ["topics.llm.url=http://localhost/v1", "topics.llm.model=small", f"topics.llm.{secret}"])
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("config", sorted((ROOT / "conf").glob("*.yaml")), ids=lambda path: path.name)
def test_the_example_configs_load(config):
    assert load_settings(str(config)) != Settings()


def test_every_setting_is_documented():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert [key for key in Settings().public() if f"`{key}`" not in manual] == []
