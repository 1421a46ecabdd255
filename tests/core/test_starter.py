"""The starters. The slow tests download their encoders."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save

from gicf_core import SentimentModel
from gicf_core.head import Head
from gicf_core.model import assemble
from gicf_core.networks.adapters import apply_adapter
from gicf_core.starter import ADAPTER_FILE, STARTERS
from gicf_core.starter.building import starter_head
from gicf_core.starter.leaning import EVEN_REVIEWS, lean_on

FRESH_CASES = Path(__file__).parents[2] / "benchmarks" / "fresh_opinions.jsonl"


@pytest.fixture(scope="module")
def starter():
    return SentimentModel.load("starter")


@pytest.mark.parametrize("shipped", STARTERS.values())
def test_a_starter_is_small_and_has_its_three_layers(shipped):
    head = starter_head(shipped)
    assert [len(layer) for layer in (head.theta, head.opinion, head.request)] == [385] * 3
    assert len(shipped.read(ADAPTER_FILE)) < 1_500_000


def test_an_adapter_adds_the_product_of_its_factors_to_the_named_module_alone():
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 2))
    rows, down, up = torch.randn(5, 3), torch.randn(1, 3).half(), torch.randn(4, 1).half()
    expected = network[1](network[0](rows) + rows @ down.float().T @ up.float().T)
    apply_adapter(network, save({"0.down": down, "0.up": up}))
    assert torch.allclose(network(rows), expected, atol=1e-5)


def test_few_reviews_move_a_head_little_and_it_keeps_the_starters_other_layers():
    general, trained = Head(np.zeros(2), opinion=np.ones(2)), Head(np.ones(2))
    moved = [lean_on(general, trained, count) for count in (100, EVEN_REVIEWS, 1_000_000)]
    assert [head.theta[0] for head in moved] == pytest.approx([0.05, 0.5, 1], abs=0.01)
    assert all(head.opinion is general.opinion for head in moved)


@pytest.mark.slow
def test_another_machines_conversion_has_the_same_id(starter):
    files = {name: content for name, content in starter.files.items() if name != "model.json"}
    assert starter.precision == "int8"
    assert assemble(files | {"encoder.onnx": b"other"}, starter.head, starter.manifest).model_id == starter.model_id


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("Friendly staff, noisy room.", ["praise", "complaint"]),
        ("I love its big, bright screen.", ["praise"]),
        ("Add a dollar account", ["request"]),
        ("I need a virtual card", ["request"]),
        ("please fix it", ["complaint"]),
        ("Complaints? None.", ["praise", "praise"]),
        ("Cons:\nNothing so far", ["praise", "praise"]),
        ("The login bug is finally gone.", ["praise"]),
    ],
)
def test_kinds(starter, text, kinds):
    assert starter.score_reviews([text], "clause")["kind"].to_pylist() == kinds


@pytest.mark.slow
def test_three_in_four_of_each_kind_of_fresh_case_get_their_label(starter):
    passed = {}
    for case in map(json.loads, FRESH_CASES.read_text().splitlines()):
        if "label" in case:
            labels = set(starter.score_reviews([case["text"]])["label"].to_pylist())
            passed.setdefault(case["kind"], []).append(labels == {case["label"]})
            assert case["kind"] != "no complaint" or "negative" not in labels
    assert len(passed) == 8
    assert {kind: np.mean(each) for kind, each in passed.items() if np.mean(each) < 0.75} == {}
