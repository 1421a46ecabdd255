"""The rules' version. If a test here fails, the same model and text now give other rows than before.

If that was meant, raise RULES_VERSION, and store the new version's rows by running this file with Python. The stored
rows of an existing version are never rewritten: users' tables hold them under that version's `model_id`.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from gicf_core import SentimentModel, rules
from gicf_core.fields import join
from gicf_core.head import Head
from gicf_core.model import assemble
from gicf_core.text.splitting import Splitter

STORED = Path(__file__).parents[1] / "stored"
ROWS = Path(__file__).parent / "rules" / f"version{rules.RULES_VERSION}.json"
REVIEWS = [
    "The screen is great but the battery is awful. Please add a bigger lid. I love it!",
    "Although it is small, it is loud; the case cracked - and I sent it back. However, support was kind.",
    "Excellent sound. Wonderful screen. I love the keys. The best I have had. My only gripe is the lid.",
    "Terrible. It broke in a week, and they never answered. Awful, avoid. The box was nice though.",
    'Dr. Lee paid $4.50 at 5 p.m. It was fine, etc. "Why?" he asked. See www.example.com.It works.',
    "Good<br /><br />Too &amp;amp; loud <b>really</b> [b]bad[/b]. I <3 it . . . Well... Maybe",
    "love it 😍 Battery is bad 😡 works.then it died\n- light\n- cheap\n1. fast 2. quiet",
    "The lid of the\nbox is loose and\nit rattles. (Translated by Google) I donâ€™t like it. 𝐁𝐚𝐝 lid ⭐⭐⭐⭐⭐",
    "La pantalla es buena pero la batería es mala. Schön, aber laut. 很好。太吵了！",
    "It is blue. It arrived on Monday. I wish it had a strap, yet it is okay while it lasts.",
    "Greattt batery, soooo good!!! " + "it is very good and the sound is great " * 12,
    "Fine",
]
FIELDS = ["pros", "cons"]
ANSWERS = [["Great sound.", "Nothing"], ["Nothing at all", "It broke but they fixed it."], ["Light", "n/a"]]


def models():
    """A CNN, a transformer, and one whose head has every layer, with logits that reach each limit in the code."""
    transformer = SentimentModel.load(STORED / "format2" / "model", precision="float32")
    waves = [np.sin(np.arange(transformer.head.size + 1) * step) for step in (1, 2, 3, 4)]
    head = Head(
        transformer.head.theta,
        *waves,
        context=np.array([0.6, 0.15, -0.5, 0.3, 0.5]),
        pooling=np.array([0.3, -0.2, 0.5, 0.4, 0.2, 1.5, 0.1]),
        word_buckets=np.arange(0, 1 << 22, 3, dtype=np.int32),
        word_weights=np.sin(np.arange(0, 1 << 22, 3)).astype(np.float16),
    )
    encoder = {name: content for name, content in transformer.files.items() if name != "model.json"}
    return {
        "cnn": SentimentModel.load(STORED / "format1" / "model"),
        "transformer": transformer,
        "every layer": assemble(encoder, head, transformer.manifest | {"precision": "float32"}),
    }


def current_rows():
    rows = {}
    for name, model in models().items():
        joined = model.splitter.split_all([join(cells) for cells in ANSWERS])
        for unit in ("sentence", "clause", "review"):
            tables = [model.score_reviews(REVIEWS, unit), model.score_split(joined, unit=unit, fields=FIELDS)]
            rows[f"{name}, {unit}"] = [row for table in tables for row in table.drop_columns("model_id").to_pylist()]
    return {name: [list(row.values()) for row in each] for name, each in rows.items()}


def test_scores_and_splitting_change_only_with_the_version():
    stored = json.loads(ROWS.read_text("utf-8"))
    current = current_rows()
    assert list(current) == list(stored)
    for name, rows in current.items():
        assert rows == [pytest.approx(row, abs=1e-4) for row in stored[name]], f"{name}: raise RULES_VERSION"


def test_the_compiled_scan_splits_these_reviews_as_the_stored_rules_do():
    splitter = Splitter(json.loads((STORED / "format2" / "model" / "model.json").read_text())["splitter"])
    once = splitter.split_all(REVIEWS).texts.to_pylist()
    assert splitter.split_all(REVIEWS * 30).texts.to_pylist() == once * 30


def test_another_version_gives_another_model_id(monkeypatch):
    ids = []
    for version in (1, 2, 3):
        monkeypatch.setattr(rules, "RULES_VERSION", version)
        ids.append(SentimentModel.load(STORED / "format1" / "model").model_id)
    assert ids[0] == json.loads((STORED / "format1" / "scores.json").read_text())["model_id"]
    assert len(set(ids)) == 3


if __name__ == "__main__":
    parts = []
    for name, rows in current_rows().items():
        rounded = [[round(cell, 6) if isinstance(cell, float) else cell for cell in row] for row in rows]
        parts.append(f'"{name}": [\n' + ",\n".join(json.dumps(row, ensure_ascii=False) for row in rounded) + "\n]")
    with ROWS.open("x", encoding="utf-8") as file:
        file.write("{\n" + ",\n".join(parts) + "\n}\n")
