from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from rareflow import Task
from rareflow.features.images import gasf
from rareflow.generators import GENERATORS
from rareflow.generators.imaging.adversarial import critic_loss
from rareflow.generators.imaging.decoding import decoded
from rareflow.generators.imaging.painter import Canvas
from rareflow.learning import gaussian
from rareflow.learning.devices import seeded
from rareflow.learning.training import Learner, train
from tests.generators.examples import examples, lengths_of

SIDE = 16
# Both classes have one centre, so only the network can tell them apart.
FLAT = Canvas((-1, 1), False, torch.zeros(2, SIDE, SIDE), torch.full((SIDE, SIDE), 0.5))
HALVES = torch.ones(SIDE, SIDE).index_fill(1, torch.arange(SIDE // 2), 0)
DIFFUSION = {"width": 8, "patch": 1, "training_steps": 250, "batch_size": 16, "learning_rate": 0.005}
GAN = {"width": 32, "training_steps": 1200, "batch_size": 32, "learning_rate": 0.001}


def painter_of(method, **settings):
    entry = GENERATORS[method]
    with seeded(0):
        return entry.load().painter(FLAT, entry.configure(settings))


def learn(painter, images_of):
    rng, size = torch.Generator().manual_seed(0), painter.settings.batch_size

    def batch_of(step):
        labels, statistics = torch.randint(2, (size,), generator=rng), torch.randn(size, 5, generator=rng)
        return painter.batch(images_of(labels, statistics), labels, statistics, step, rng)

    train(painter, batch_of, [], painter.plan, Task())


def paint(painter, label, statistic=0.0):
    with torch.no_grad():
        conditions = torch.full((64,), label), torch.full((64, 5), statistic)
        return painter.paint(*conditions, torch.Generator().manual_seed(1), Task())


def levels(labels, statistics):
    """The left half is at 0.5 or -0.5 by class. The right half is at 0.4 or -0.4, by a hidden coin."""
    left, right = labels[:, None, None] - 0.5, 0.4 * statistics[:, :1, None].sign()
    return left * (1 - HALVES) + right * HALVES


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("tcdm", DIFFUSION | {"metadata": False}),
        (
            "tcdm",
            DIFFUSION | {"metadata": False, "precondition": False, "training_steps": 600},
        ),
        ("netdiffus", DIFFUSION),
        ("wgan-gp", GAN),
        ("netshare", GAN),
    ],
)
def test_each_learns_a_known_distribution_and_obeys_its_class(method, settings):
    painter = painter_of(method, **settings)
    learn(painter, levels)
    for label, level in enumerate((-0.5, 0.5)):
        left, right = (half.mean((1, 2)) for half in paint(painter, label).chunk(2, dim=2))
        assert left.median() == pytest.approx(level, abs=0.15) and (left * level > 0).float().mean() > 0.9
        assert right.abs().median() == pytest.approx(0.4, abs=0.15) and 0.2 < (right > 0).float().mean() < 0.8


def test_tcdm_obeys_its_statistics():
    painter = painter_of("tcdm", **DIFFUSION)
    learn(painter, levels)
    for statistic in (-1.0, 1.0):
        assert (
            paint(painter, 0, statistic)[..., SIDE // 2 :].mean((1, 2)) * statistic > 0
        ).float().mean() > 0.9


def test_the_published_loss_is_the_mean_square_error_of_the_noise():
    denoiser = painter_of("tcdm", width=8, patch=1, precondition=False).network
    denoiser.unet.forward = lambda images, *_: images / 2
    clean, noise, timesteps = (
        torch.full((1, SIDE, SIDE), 0.6),
        torch.full((1, SIDE, SIDE), -1.0),
        torch.tensor([499]),
    )
    noisy = 0.4938436**0.5 * 0.6 - 0.5061564**0.5
    assert denoiser.loss(clean, noise, timesteps).item() == pytest.approx((noisy / 2 + 1) ** 2, abs=1e-5)
    assert denoiser((torch.full_like(clean, noisy), timesteps)).unique().item() == pytest.approx(
        (noisy - 0.5061564**0.5 * noisy / 2) / 0.4938436**0.5, abs=1e-5
    )
    assert denoiser((noise, torch.tensor([gaussian.TIMESTEPS - 1]))).unique().item() == -1


def test_the_gradient_penalty():
    real, fake = torch.tensor([[1.0, 0.0]]), torch.tensor([[0.0, 1.0]])
    loss = critic_loss(lambda rows: rows @ torch.tensor([3.0, 4.0]), real, fake, torch.tensor([[0.3]]))
    assert loss.item() == pytest.approx(4 - 3 + 10 * (5 - 1) ** 2)


def test_one_training_step_of_the_paper_preset_on_the_cpu():
    entry, real = GENERATORS["tcdm"], examples([[300, -900, 70]], [[200, -4000]])
    generator = entry.load().untrained(real, entry.configure({"preset": "paper", "batch_size": 1}), 0)
    painter, batch = generator.painters["gasf"], generator.batcher(real, "gasf", 0)(0)
    assert (
        batch[0].shape == (1, 256, 256) and sum(each.numel() for each in painter.parameters()) // 10**6 == 151
    )
    Learner(painter, replace(painter.plan, steps=1, learning_rate=1e-3), Task()).step(batch)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        assert painter(batch) < batch[1].square().mean()  # which an untrained network's loss equals
    assert counter.get_total_flops() == pytest.approx(352e9, rel=0.01)


def test_in_a_gpus_mixed_precision_images_stay_float32(monkeypatch):
    monkeypatch.setattr(
        "rareflow.learning.devices.mixed_precision", lambda _: torch.autocast("cpu", torch.bfloat16)
    )
    for method in ("tcdm", "netdiffus"):
        painter, types = painter_of(method, width=8, patch=1, training_steps=2, sampling_steps=2), {}
        unet = painter.network.unet
        for layer in (unet.stem, unet.down[0], unet.head):
            layer.register_forward_hook(
                lambda layer, _, output, types=types: types.update({layer: output.dtype})
            )
        learn(painter, levels)
        assert paint(painter, 0).dtype == torch.float32
        assert list(types.values()) == [torch.float32, torch.bfloat16, torch.float32]


def test_decoding_takes_the_diagonal_up_to_the_conditions_length():
    models = examples([[300, 1, -50, 60], [300, -90]]).steps
    models.values["type"][1] = 20
    fields = np.float32([gasf([517, -40, 0, 18_000, 99]), gasf([-3, 700, 5])])
    steps, valid = decoded(fields, models)
    assert lengths_of(steps)[0] == [517, -40, -1, 18_000] and lengths_of(steps)[1][1:] == [700]
    assert valid.tolist() == [True, True, False, True, False, True]


@pytest.mark.parametrize("precondition", [False, True])
def test_training_and_sampling_each_compile_to_one_graph(precondition, monkeypatch):
    graphs, images = [], []

    def backend(graph, _):
        graphs.append(graph)
        return graph.forward

    torch.compiler.reset()
    monkeypatch.setattr(torch, "compile", partial(torch.compile, fullgraph=True, backend=backend))
    for compiled in (False, True):
        settings = {"width": 8, "patch": 1, "training_steps": 3, "sampling_steps": 3}
        painter = painter_of("tcdm", precondition=precondition, **settings)
        painter._compile = compiled  # as on a GPU
        learn(painter, levels)
        images.append(paint(painter, 0))
    assert len(graphs) == 2 and torch.allclose(*images, atol=1e-4)
