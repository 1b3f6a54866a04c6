"""The equations of the TCDM paper's section 4.3, against values that are worked out here."""

import math
from itertools import pairwise

import numpy as np
import pytest
import torch

from rareflow.learning import gaussian


def cosine(t):
    return math.cos((t / 1000 + 0.008) / 1.008 * math.pi / 2) ** 2


BETAS = np.array([min(1 - cosine(t) / cosine(t - 1), 0.999) for t in range(1, 1001)])
SHARES = np.cumprod(1 - BETAS)


def test_the_schedule_is_the_cosine_one():
    assert gaussian.signal_shares().numpy() == pytest.approx(SHARES, rel=1e-4)
    assert SHARES[[0, 499]] == pytest.approx([0.9999587, 0.4938436], abs=1e-7)


def test_the_forward_process_equals_its_steps_taken_one_by_one():
    mean, variance = 0.8, 0.0
    for beta in BETAS[:300]:
        mean, variance = math.sqrt(1 - beta) * mean, (1 - beta) * variance + beta
    noised = gaussian.noised(torch.tensor(0.8), torch.tensor([0.0, 1.0]), gaussian.signal_shares()[299])
    assert noised.tolist() == pytest.approx([mean, mean + math.sqrt(variance)], abs=1e-5)


def trajectory(sampler, steps):
    seen = []

    def denoise(state, timestep):
        seen.append((timestep, state.double().numpy()[0]))
        return state.tanh() / 2

    noise = torch.tensor([[0.3, -1.2, 2.0]])
    return seen, gaussian.sample(denoise, noise, sampler, steps, torch.Generator().manual_seed(5))[0].numpy()


def noise_in(state, t):
    return (state - math.sqrt(SHARES[t]) * np.tanh(state) / 2) / math.sqrt(1 - SHARES[t])


def test_each_ancestral_step_is_equation_31():
    (seen, last), rng = trajectory("ancestral", 1000), torch.Generator().manual_seed(5)
    assert [t for t, _ in seen] == list(range(999, -1, -1))
    for (t, state), following in zip(seen, [*(state for _, state in seen[1:]), last], strict=True):
        mean = (state - BETAS[t] / math.sqrt(1 - SHARES[t]) * noise_in(state, t)) / math.sqrt(1 - BETAS[t])
        sigma = math.sqrt((1 - SHARES[t - 1]) / (1 - SHARES[t]) * BETAS[t]) if t else 0
        assert following == pytest.approx(mean + sigma * torch.randn(3, generator=rng).numpy(), abs=2e-4)


def test_each_ddim_step_keeps_the_predicted_noise():
    seen, _ = trajectory("ddim", 12)
    for (t, state), (s, following) in pairwise(seen):
        expected = math.sqrt(SHARES[s]) * np.tanh(state) / 2 + math.sqrt(1 - SHARES[s]) * noise_in(state, t)
        assert following == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(("sampler", "steps"), [("ancestral", 1000), ("ddim", 200), ("dpm-solver++", 25)])
def test_the_best_denoiser_gives_its_distribution_back(sampler, steps):
    def denoise(state, t):
        return 0.4 + 0.01 * math.sqrt(SHARES[t]) * (state - 0.4 * math.sqrt(SHARES[t])) / (
            1 - 0.99 * SHARES[t]
        )

    rng = torch.Generator().manual_seed(0)
    drawn = gaussian.sample(denoise, torch.randn(1, 20_000, generator=rng), sampler, steps, rng)
    assert (drawn.mean().item(), drawn.std().item()) == pytest.approx((0.4, 0.1), abs=0.004)


def test_any_number_of_steps_runs_from_the_last_timestep_to_the_first():
    for count in range(2, 1001):
        steps = gaussian.timesteps(count)
        assert (len(set(steps)), steps[0], steps[-1]) == (count, 999, 0) and steps == sorted(steps)[::-1]
