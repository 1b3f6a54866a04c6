from dataclasses import replace

import pytest

import rareflow
from rareflow.generators import SEQUENCE_GENERATORS
from rareflow.project.split import TEST, TRAINING
from rareflow.workflows.browsing import synthetic_sessions
from tests.building import datagram, downloads, pcap, write_class
from tests.conftest import QUICK, QUICK_GPT
from tests.workflows.twins import twin_project


def samples(project, method="session-diffusion", **options):
    settings = {"session-diffusion": QUICK, "transformer": QUICK_GPT}.get(method, {})
    made = rareflow.generate(project, method=method, settings=settings, **options)
    return synthetic_sessions(project, made.id, 10_000).steps.values


def test_rare_classes_are_topped_up(project):
    common, rare = rareflow.plan_generation(project).training
    for purpose, multiples in (("realism", [1]), ("training", [1, 3])):
        counts = rareflow.generate(project, purpose=purpose, settings=QUICK).counts
        assert counts in [{"common": 0, "rare": multiple * common - rare} for multiple in multiples]


def test_a_number_per_class_goes_to_every_class_or_to_those_named(project):
    assert rareflow.generate(project, per_class=1500, settings=QUICK).counts == {"common": 1500, "rare": 1500}
    made = rareflow.generate(project, per_class=7, classes=["common"], settings=QUICK)
    assert synthetic_sessions(project, made.id, 99).labels.tolist() == [0] * 7


@pytest.mark.parametrize("method", SEQUENCE_GENERATORS)
def test_the_seed_decides_the_samples(project, method):
    first, again, other = (samples(project, method, seed=seed) for seed in (1, 1, 2))
    assert first.tobytes() == again.tobytes() != other.tobytes()


@pytest.mark.parametrize("method", SEQUENCE_GENERATORS)
@pytest.mark.parametrize("purpose", ["training", "realism"])
@pytest.mark.parametrize(("part", "same"), [(TEST, True), (TRAINING, False)])
def test_changing_test_sessions_changes_no_sample(project, captures, tmp_path, method, purpose, part, same):
    twin = twin_project(project, captures, tmp_path, part)
    ours, twins = (samples(each, method, purpose=purpose, per_class=50) for each in (project, twin))
    assert (ours.tobytes() == twins.tobytes()) == same


def test_a_class_without_tls_brings_the_packets_view(project, tmp_path):
    (tmp_path / "dns.pcap").write_bytes(
        pcap(datagram(bytes(30), ("10.0.0.1", port)) for port in range(5000, 5009))
    )
    rareflow.import_captures(project, tmp_path / "dns.pcap", label="dns")
    assert rareflow.generate(project, settings=QUICK).recipe.view == "packets"
    assert "blocks of time" in rareflow.evaluate(project).notes[0]
    with pytest.raises(rareflow.RareflowError, match="no TLS session of dns"):
        rareflow.generate(project, view="records")


def test_a_set_is_stale_while_the_labels_differ(generated):
    rareflow.apply_labels(generated, rareflow.label_sessions(generated, [0], "rare"))
    assert rareflow.overview(generated).synthetic_set.stale
    with pytest.raises(rareflow.RareflowError, match="generate again"):
        rareflow.evaluate(generated)
    rareflow.undo_labels(generated)
    assert not rareflow.overview(generated).synthetic_set.stale


def test_without_a_rare_class_there_is_nothing_to_top_up(tmp_path):
    for name in "ab":
        write_class(tmp_path / "in" / name, 4, downloads)
    rareflow.import_captures(tmp_path / "project", tmp_path / "in")
    with pytest.raises(rareflow.RareflowError, match="no chosen class is rare"):
        rareflow.generate(tmp_path / "project")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "magic"}, "no generator 'magic'"),
        ({"classes": ["nope"]}, "no class 'nope'"),
        ({"per_class": 0}, "from 1 to"),
        ({"purpose": "fun"}, "training or realism"),
        ({"seed": -1}, "seed must be"),
        ({"settings": {"colour": 1}}, "no setting 'colour'"),
        ({"settings": {"depth": 1.5}}, "whole number"),
        ({"settings": {"depth": "deep"}}, "whole number"),
        ({"method": "tcdm", "settings": {"preset": "huge"}}, "one of compact, paper"),
        ({"method": "tcdm", "per_class": 10_000_000}, "GB free"),
    ],
)
def test_a_bad_option_names_its_fault(project, options, cause):
    with pytest.raises(rareflow.RareflowError, match=cause):
        rareflow.generate(project, **options)


@pytest.mark.parametrize("method", ["session-diffusion", "transformer"])
def test_neither_watching_nor_stopping_changes_the_samples(project, method, monkeypatch):
    for name, value in {"_SAVE_EVERY": 0, "_LOSS_EVERY": 0, "_PREVIEW_EVERY": 0, "_SAVE_SHARE": 1e9}.items():
        monkeypatch.setattr(f"rareflow.learning.training.{name}", value)
    expected, shown = samples(project, method, purpose="realism"), []

    def watch(kind, partial):
        shown.append((kind, partial))
        if kind == "loss" and partial[0] == 9:
            task.cancel()

    task = rareflow.Task(on_partial=watch)
    with pytest.raises(rareflow.Cancelled):
        samples(project, method, purpose="realism", task=task)
    assert [label for label, _ in shown[-1][1]] == [1, 0, 1, 0]
    (unfinished,), shown = rareflow.overview(project).unfinished, []
    made = rareflow.generate(project, **unfinished.options, task=rareflow.Task(on_partial=watch))
    assert shown[0][1][0] == 10 and not rareflow.overview(project).unfinished
    assert synthetic_sessions(project, made.id, 10_000).steps.values.tobytes() == expected.tobytes()


def test_sampling_more_draws_anew_from_the_same_generator(generated):
    first, stages = rareflow.overview(generated).synthetic_set, []
    task = rareflow.Task(lambda stage, _: stages.append(stage))
    made = [
        first,
        *(
            rareflow.sample(generated, per_class=first.counts["rare"], classes=["rare"], seed=s, task=task)
            for s in (0, None)
        ),
    ]
    original, same_seed, fresh = (
        synthetic_sessions(generated, each.id, 999).steps.values.tobytes() for each in made
    )
    assert original == same_seed != fresh and set(stages) == {"Loading sessions", "Sampling"}


def test_an_estimate_follows_the_steps_and_a_budget_cuts_them(project):
    endless = rareflow.estimate(project, purpose="realism", settings=QUICK | {"training_steps": 1_000_000})
    assert (
        endless.training_seconds > 1000 and rareflow.estimate(project, method="markov").training_seconds == 0
    )
    known = replace(endless, training_seconds=1000, setup_seconds=15, sampling_seconds=5)
    assert (known.within(17), known.within(2)) == ({}, {"training_steps": 100_000})
    with pytest.raises(rareflow.RareflowError, match="20 seconds at the least"):
        known.within(0.3)
    assert not rareflow.overview(project).synthetic_set
