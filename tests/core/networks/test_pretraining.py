"""Run as a script, this file is one DDP worker."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from gicf_core.networks.base import Lesson
from gicf_core.networks.paper import PaperNetwork
from gicf_core.networks.pretraining import Plan, Pretrainer
from gicf_core.text.vocabulary import Vocabulary

WORDS = [f"w{index}" for index in range(30)]
PLAN = Plan(steps=12, learning_rate=0.01, seed=0)


def lessons(rank=0, workers=1):
    rng = np.random.default_rng(0)
    while True:
        reviews = [
            [" ".join(rng.choice(WORDS, rng.integers(1, 9))) for _ in range(rng.integers(1, 4))] for _ in range(8)
        ]
        yield Lesson(reviews[rank::workers], rng.integers(2, size=8).astype(float).tolist()[rank::workers])


class WithoutDropout(PaperNetwork):
    """Each worker draws its own dropout, so only without it can two match one."""

    def train(self, mode=True):
        return super().train(False)


def trainer(kind=PaperNetwork, device="cpu"):
    torch.manual_seed(0)
    return Pretrainer(kind(Vocabulary(WORDS, "paper")), PLAN, device)


def test_two_workers_match_each_other_and_one_worker(tmp_path):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    workers = [subprocess.Popen([sys.executable, __file__, str(rank), tmp_path], env=environment) for rank in (0, 1)]
    alone = trainer(WithoutDropout)
    alone.run(lessons())
    assert [worker.wait(timeout=300) for worker in workers] == [0, 0]
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    torch.testing.assert_close(first, alone.network.state_dict(), rtol=0, atol=1e-5)
    assert not torch.equal(first["review.weight"], trainer().network.review.weight)


def test_a_resumed_run_ends_as_an_unbroken_one():
    unbroken, resumed, checkpoints = trainer(), trainer(), []
    unbroken.run(lessons(), lambda: checkpoints.append(unbroken.checkpoint()))
    resumed.restore(checkpoints[4])
    resumed.run(lessons())
    assert (resumed.weights_digest(), resumed.losses) == (unbroken.weights_digest(), unbroken.losses)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_mixed_precision_on_a_gpu_follows_the_cpu():
    on_cpu, on_gpu = trainer(WithoutDropout), trainer(WithoutDropout, "cuda:0")
    on_cpu.run(lessons())
    on_gpu.run(lessons())
    assert on_gpu.losses == pytest.approx(on_cpu.losses, abs=0.05)


if __name__ == "__main__":
    rank, folder = int(sys.argv[1]), sys.argv[2]
    torch.distributed.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=2)
    worker = trainer(WithoutDropout)
    worker.run(lessons(rank, 2))
    torch.save(worker.network.state_dict(), f"{folder}/{rank}.pt")
    torch.distributed.destroy_process_group()
