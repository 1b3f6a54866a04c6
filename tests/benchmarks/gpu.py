"""The CUDA path: its agreement with the CPU, its gain over plain float32 PyTorch, and each method's speed.

It needs neither Qt nor captures. Without a GPU it runs on the CPU, which only shows that it works.
"""

import argparse
import copy
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from rareflow import Task
from rareflow.classifiers import CLASSIFIERS
from rareflow.features.flow_statistics import FLOW_COLUMNS, flow_statistics
from rareflow.features.images import KINDS, gasf, sharpen_gasf
from rareflow.features.packets import carrying_packets
from rareflow.features.payloads import forged_payloads
from rareflow.features.rows import as_steps
from rareflow.features.vectors import VectorReader
from rareflow.generators import GENERATORS, IMAGES
from rareflow.learning.devices import best_device, device_name, mixed_precision, pieces, seeded
from rareflow.learning.images import BuiltImages
from rareflow.learning.training import Learner
from tests.generators.examples import examples

DEVICE, TARGET = best_device(), 2.5
TASK = Task(on_notice=print)


def sessions():
    rng = np.random.default_rng(0)
    real = examples(
        *(
            [[300, *rng.integers(-top, top, rng.integers(10, 60)) | 1] for _ in range(64)]
            for top in (900, 9000)
        )
    )
    return replace(real, payloads=forged_payloads(real.steps), statistics=rng.uniform(1, 900, (len(real), 5)))


def seconds_each(work, budget):
    """After two calls, which compile and pick kernels."""
    work(), work()
    calls, started = 0, now()
    while now() - started < budget:
        work()
        calls += 1
    return (now() - started) / calls


def now():
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


@contextmanager
def without_tf32():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def woken(painter):
    """Layers that start at zero would make every output zero, and so equal."""
    with seeded(0), torch.no_grad():
        for weights in painter.parameters():
            if weights.dim() > 1 and not weights.any():
                weights.copy_(torch.randn(weights.shape) / weights[0].numel() ** 0.5)
    return painter


def check(name, found, expected, tolerance):
    error = float((found.cpu().float() - expected).norm() / expected.norm())
    print(f"{name}: relative error {error:.1e} of {tolerance:.0e},", "ok" if error <= tolerance else "FAILED")
    return error <= tolerance


def agrees_with_cpu(real, painter, batch):
    expected = torch.tensor(sharpen_gasf(gasf(real.steps[0]["length"])))
    results = [check("GASF", BuiltImages(real.steps, None, True)(np.array([0]), "gasf")[0], expected, 1e-5)]
    canvas = painter.canvas._replace(centres=painter.canvas.centres.cpu(), spread=painter.canvas.spread.cpu())
    on_cpu, one = type(painter)(canvas, painter.settings), pieces(batch, 1)[0]
    on_cpu.load_state_dict(painter.state_dict())

    def gradient(network, batch):
        return torch.cat(
            [each.flatten() for each in torch.autograd.grad(network(batch), [*network.parameters()])]
        )

    expected = gradient(on_cpu, [each.cpu() for each in one])
    with without_tf32():
        results.append(check("gradient in float32", gradient(painter, one), expected, 1e-3))
    with mixed_precision(DEVICE):
        results.append(check("gradient in mixed precision", gradient(painter, one), expected, 1e-1))
    return all(results)


def against_plain(real, settings, budget):
    """Plain is the same network: eager, in float32, with PyTorch's default layout and its TF32."""
    generator = GENERATORS["tcdm"].load().untrained(replace(real, payloads=None), settings, 0)
    painter, batch_of, size = (
        woken(generator.painters["gasf"]),
        generator.batcher(real, "gasf", 0),
        settings.batch_size,
    )
    agreed = agrees_with_cpu(real, painter, batch_of(0))
    plain = copy.deepcopy(painter).to(memory_format=torch.contiguous_format)
    optimiser, (images, noise, timesteps, *conditions) = (
        torch.optim.AdamW(plain.parameters(), 1e-5),
        batch_of(0),
    )

    def plain_training():
        optimiser.zero_grad()
        plain((images, noise, timesteps, *conditions)).backward()
        optimiser.step()

    with torch.no_grad():
        plain_sampling = seconds_each(partial(plain.network, (noise, timesteps, *conditions)), budget)
    slow = seconds_each(plain_training, budget), plain_sampling
    plain = optimiser = None
    learner = Learner(painter, replace(painter.plan, steps=10**9), TASK)
    training = seconds_each(lambda: learner.step(batch_of(learner.done)), budget)
    sampling = seconds_each(partial(generator.paint, np.arange(size), "gasf", 0, 0, TASK), budget)
    for name, before, after in zip(
        ("training", "sampling"), slow, (training, sampling / settings.sampling_steps), strict=True
    ):
        outcome = "met" if before / after >= TARGET else "missed"
        print(f"{name} step: {size / after:,.1f} images/s against {size / before:,.1f}", end=": ")
        print(f"{before / after:.2f}x, {outcome}")
    print(f"compiled: {learner.runner.compiled}; pieces of {learner.runner.size}")
    return agreed


def other_methods(real, budget):
    for name in (name for name, each in GENERATORS.items() if each.output == IMAGES):
        entry = GENERATORS[name]
        settings = entry.configure({each.name: False for each in entry.settings if each.name == "compile"})
        generator = entry.load().untrained(real, settings, 0)
        painter, batch_of = generator.painters["gasf"], generator.batcher(real, "gasf", 0)
        learner = Learner(painter, replace(painter.plan, steps=10**9), TASK)
        step = seconds_each(lambda each=learner, batch_of=batch_of: each.step(batch_of(each.done)), budget)
        chunk = seconds_each(partial(generator.paint, np.arange(64), "gasf", 0, 0, TASK), budget)
        print(f"{name}, compact: trains on {settings.batch_size / step:,.0f} images/s", end=", ")
        print(f"samples {64 / chunk / len(KINDS):,.1f} sessions/s")
    for name in ("session-diffusion", "transformer"):
        entry, started = GENERATORS[name], now()
        generator = entry.load().fit(real, real.take(np.arange(0)), entry.configure({}), 0, TASK)
        print(f"{name}: trains in {now() - started:.1f} s", end=", ")
        each = seconds_each(partial(generator.samples, np.array([256, 256]), 1, 0, TASK), budget)
        print(f"samples {512 / each:,.0f} sessions/s")
    real = replace(real, other=replace(real, vectors=VectorReader().forged(real.steps, 8)))
    for name in ("tfgnn", "transformer", "da-transfer", "robust", "cnn", "maldist"):
        classifier, started = CLASSIFIERS[name].load()(2, CLASSIFIERS[name].configure({}), 0), now()
        classifier.prepare(real)
        inputs = classifier.inputs(real)
        classifier.fit(inputs, real.labels)
        print(f"{name}: trains in {now() - started:.1f} s", end=", ")
        each = seconds_each(partial(classifier.probabilities, inputs), budget)
        print(f"scores {len(real) / each:,.0f} sessions/s")


def table_methods(real):
    rows = replace(
        real,
        view="table",
        steps=as_steps(flow_statistics(carrying_packets(real.steps))),
        columns=FLOW_COLUMNS,
    )
    entry, started = GENERATORS["tabddpm"], now()
    made = (
        entry.load().fit(rows, rows, entry.configure({}), 0, TASK).samples(np.array([4096, 4096]), 1, 0, TASK)
    )
    print(f"tabddpm: trains two classes and samples 8,192 rows in {now() - started:.1f} s")
    classifier, started = CLASSIFIERS["ann"].load()(2, CLASSIFIERS["ann"].configure({}), 0), now()
    classifier.prepare(rows)
    classifier.fit(classifier.inputs(made), made.labels)
    right = np.mean(classifier.probabilities(classifier.inputs(rows)).argmax(axis=1) == rows.labels)
    print(f"ann: learns from those in {now() - started:.1f} s, and gets {right:.0%} of the real rows right")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="paper" if DEVICE.type == "cuda" else "compact")
    parser.add_argument("--batch", type=int, default=8, help="lower it if the plain network does not fit")
    parser.add_argument("--seconds", type=float, default=3, help="for each figure")
    options, real = parser.parse_args(), sessions()
    print(f"{device_name(DEVICE)}, torch {torch.__version__}, preset {options.preset}")
    settings = GENERATORS["tcdm"].configure(
        {"preset": options.preset, "sampling_steps": 10, "batch_size": options.batch}
    )
    agreed = against_plain(real, settings, options.seconds)
    other_methods(real, options.seconds)
    table_methods(real)
    raise SystemExit(not agreed)


if __name__ == "__main__":
    main()
