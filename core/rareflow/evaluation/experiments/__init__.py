"""The experiments. Each is a function of a bench, its settings and a task, and has an entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

from rareflow.classifiers import DEFAULT_CLASSIFIER, SELF_SUFFICIENT
from rareflow.evaluation.experiments.report import Findings
from rareflow.features.sequences import View
from rareflow.learning.method import (
    MAX_SEED,
    PRESET,
    Method,
    Registry,
    Value,
    WithOther,
    choice,
    setting,
    several,
    switch,
)

NEED_INCEPTION, _OF_IMAGES = ("fid", "methods"), ("fid", "ablation")
NEED_NO_SET = ("robustness", "likeness", "pretraining", "transfer")
_SEQUENCES: tuple[View, ...] = ("records", "packets")


@dataclass(frozen=True)
class FidSettings:
    draws: int = setting(20, "Resamples for each interval", 2, 1000)


@dataclass(frozen=True)
class Downstream:
    classifier: str = choice("Classifier", *dict.fromkeys([DEFAULT_CLASSIFIER, *SELF_SUFFICIENT]))


@dataclass(frozen=True)
class RepeatSettings(Downstream):
    seeds: int = setting(5, "Seeds", 2, 100)
    refit: bool = switch(False, "Train the generator anew for each seed")


@dataclass(frozen=True)
class SweepSettings(Downstream):
    per_class: int = setting(1000, "Most generated sessions a class", 1, 100_000)


@dataclass(frozen=True)
class AblationSettings(Downstream):
    per_class: int = setting(200, "Generated sessions a class", 1, 100_000)


@dataclass(frozen=True)
class HoldoutSettings(Downstream):
    by: str = choice("Hold out whole", "server", "client", "folder")


@dataclass(frozen=True)
class RobustnessSettings:
    classifiers: str = several("Classifiers", "robust,forest,knn", *SELF_SUFFICIENT)
    harden: str = several("Also train these on perturbed sessions", "robust,forest", *SELF_SUFFICIENT)
    generate: bool = switch(True, "Top up the rare classes before that")
    ablations: bool = switch(False, "Add the two ablations of robust")
    paper: bool = switch(False, "Use the paper's presets")
    unmasked: bool = switch(False, "Show payloads unmasked, names included")
    seed: int = setting(0, "Seed, of the split too", 0, MAX_SEED)


@dataclass(frozen=True)
class PaperSettings(WithOther):
    paper: bool = switch(False, "Use the paper's preset, which wants a GPU")
    seed: int = setting(0, "Seed, of the split too", 0, MAX_SEED)

    @property
    def of_method(self) -> dict[str, Value]:
        return {"other": self.other, PRESET: "paper" if self.paper else "compact"}


@dataclass(frozen=True)
class TransferSettings(PaperSettings):
    per_class: int = setting(200, "Training packets a class", 2, 100_000)
    unmasked: bool = switch(False, "Show payloads unmasked, names included")
    every_depth: bool = switch(True, "Also try every depth, to compare")


EXPERIMENTS: Registry[Callable[[Any, Any, Any], Findings]] = Registry(
    "experiment",
    *(
        Method(
            name,
            summary,
            _SEQUENCES if name in _OF_IMAGES else get_args(View),
            "a report",
            settings,
            f"{__name__}.{implementation}",
        )
        for name, implementation, settings, summary in (
            (
                "methods",
                "methods:side_by_side",
                Downstream,
                "The newest set of each generator, side by side.",
            ),
            (
                "fid",
                "similarity:image_similarity",
                FidSettings,
                "FID and KID of both images, for each class.",
            ),
            (
                "repeats",
                "downstream:repeats",
                RepeatSettings,
                "D1, D2 and D3, with recall, over several seeds.",
            ),
            ("sweep", "downstream:sweep", SweepSettings, "Each class's F1 against the number of samples."),
            ("ablation", "ablation:ablation", AblationSettings, "tcdm without TRLS, sharpening or metadata."),
            ("holdout", "downstream:holdout", HoldoutSettings, "Scores on hosts or applications never seen."),
            ("robustness", "robustness:robustness", RobustnessSettings, "F1 against an attacker's noise."),
            (
                "likeness",
                "likeness:likeness",
                PaperSettings,
                "The transformer's sessions against Markov chains'.",
            ),
            (
                "pretraining",
                "pretraining:pretraining",
                PaperSettings,
                "What pre-training does for the transformer.",
            ),
            (
                "transfer",
                "transfer:transfer",
                TransferSettings,
                "DA-Transfer from another project, and its rivals.",
            ),
            ("agreement", "agreement:agreement", Downstream, "Whether samples agree with their conditions."),
        )
    ),
)
