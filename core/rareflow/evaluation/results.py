"""What an evaluation reports. Projects store it as JSON."""

from dataclasses import dataclass
from typing import Any, Literal

FREE_REMEDIES = ("real", "class-weights", "oversampling", "smote")
AUGMENTED, GENERATED_ONLY = "real+generated", "generated"
TITLES = {
    "real": "Real only (D1)",
    "class-weights": "Class weights",
    "oversampling": "Oversampling",
    "smote": "SMOTE",
    AUGMENTED: "Real plus generated (D2)",
    GENERATED_ONLY: "Generated only (D3)",
}
Outcome = Literal["helped", "did not help", "too few test sessions to tell"]


@dataclass(frozen=True)
class Scores:
    """On the test sessions. Lists follow the order of the classes."""

    accuracy: float
    macro_f1: float
    precision: list[float]
    recall: list[float]
    f1: list[float]
    confusion: list[list[int]]  # a row for each true class
    validation_macro_f1: float


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    sentence: str
    rival: str  # the free remedy that did best on validation sessions
    difference: float  # in macro-F1
    interval: list[float]


@dataclass(frozen=True)
class Evaluation:
    verdict: Verdict
    classifier: str
    view: str
    classes: list[str]
    sessions: dict[str, list[int]]  # per class: training, validation, test and generated
    scores: dict[str, Scores]  # by what the classifier was trained on
    notes: list[str]

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Evaluation":
        scores = {name: Scores(**values) for name, values in data["scores"].items()}
        return cls(**{**data, "verdict": Verdict(**data["verdict"]), "scores": scores})
