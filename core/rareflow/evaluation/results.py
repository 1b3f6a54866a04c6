"""What an evaluation reports. Projects store it as JSON."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rareflow.evaluation.style import GREY, PALETTE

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
MEASURES = {
    "ks_length": "KS length",
    "ks_gap": "KS gap",
    "ks_count": "KS count",
    "ks_columns": "KS, mean of columns",
    "auc": "AUC",
    "copies": "Copies",
    "distance": "Distance",
}
CURVE_SHARES = (0.25, 0.5, 1)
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
    # Of each class's difference in F1, if it has enough test sessions.
    class_intervals: list[list[float] | None] = field(default_factory=list)


class Figure(NamedTuple):
    synthetic: float
    real: float  # the same measure, with real sessions in place of the synthetic ones


@dataclass(frozen=True)
class ClassAudit:
    captures: int
    shared_with_training: float  # the share of test sessions whose lengths equal a training session's
    under_other_labels: float  # the share of sessions whose lengths equal those of another class's session
    learning_curve: list[float]  # F1 with each of `CURVE_SHARES` of the sessions
    compared: int  # sessions on each side of `realism`
    realism: dict[str, Figure]  # by the keys of `MEASURES`; empty for a class that was not generated

    @property
    def last_gain(self) -> float:
        return self.learning_curve[-1] - self.learning_curve[-2]


def steepest(classes: dict[str, ClassAudit]) -> str:
    """The class whose F1 rose most at the end of its learning curve."""
    return max(classes, key=lambda name: classes[name].last_gain)


@dataclass(frozen=True)
class Audit:
    classes: dict[str, ClassAudit]
    findings: list[str]
    grouping: str = "captures"  # what `ClassAudit.captures` counts

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Audit:
        classes = {
            name: ClassAudit(
                **{**each, "realism": {key: Figure(*pair) for key, pair in each["realism"].items()}}
            )
            for name, each in data["classes"].items()
        }
        return cls(**{**data, "classes": classes})

    def realism_table(self) -> list[tuple[object, ...]]:
        """A header, and a row for each generated class. Real sessions' figures are in brackets."""
        measures = [m for m in MEASURES if any(m in each.realism for each in self.classes.values())]
        return [("Class", "Compared", *map(MEASURES.get, measures))] + [
            (
                name,
                each.compared,
                *("{:.2f} ({:.2f})".format(*each.realism[m]) if m in each.realism else "" for m in measures),
            )
            for name, each in self.classes.items()
            if each.realism
        ]

    def split_table(self) -> list[tuple[object, ...]]:
        curve = [f"F1 with {share:.0%}" for share in CURVE_SHARES]
        return [
            ("Class", self.grouping.capitalize(), "Test seen in training", "Under other labels", *curve)
        ] + [
            (
                name,
                each.captures,
                f"{each.shared_with_training:.0%}",
                f"{each.under_other_labels:.0%}",
                *(f"{score:.2f}" for score in each.learning_curve),
            )
            for name, each in self.classes.items()
        ]


@dataclass(frozen=True)
class Embedding:
    """A t-SNE map. Each list has an entry for each point."""

    x: list[float]
    y: list[float]
    labels: list[int]
    generated: list[bool]


@dataclass(frozen=True)
class Evaluation:
    verdict: Verdict
    classifier: str
    view: str
    classes: list[str]
    sessions: dict[str, list[int]]  # per class: training, validation, test and generated
    scores: dict[str, Scores]  # by what the classifier was trained on
    notes: list[str]
    audit: Audit
    embedding: Embedding | None = None  # of the table view
    settings: dict[str, Any] = field(
        default_factory=dict
    )  # of the classifier, where they differ from its defaults

    def bars(self) -> list[tuple[str, float, str]]:
        """Each arm's title, macro-F1 and colour: generation and its rival stand out."""
        colours = {self.verdict.rival: PALETTE[0], AUGMENTED: PALETTE[1], GENERATED_ONLY: PALETTE[1]}
        return [(TITLES[name], each.macro_f1, colours.get(name, GREY)) for name, each in self.scores.items()]

    def arm_table(self) -> list[tuple[object, ...]]:
        rows = (
            (TITLES[name], s.accuracy, s.macro_f1, s.validation_macro_f1) for name, s in self.scores.items()
        )
        return [("Trained on", "Accuracy", "Macro-F1", "On validation"), *rows]

    def class_table(self) -> list[tuple[object, ...]]:
        """A header, and what generation did for each class."""
        ours, theirs = (self.scores[name].f1 for name in (AUGMENTED, self.verdict.rival))
        rows: list[tuple[object, ...]] = [
            (
                "Class",
                "Generated",
                "Tested",
                f"F1: {TITLES[self.verdict.rival]}",
                "F1: with generated",
                "Change",
                "95% interval",
                "Verdict",
            )
        ]
        for label, name in enumerate(self.classes):
            intervals = self.verdict.class_intervals
            interval, outcome = "", "too few to tell" * bool(intervals)
            if bounds := intervals and intervals[label]:
                low, high = bounds
                interval, outcome = (
                    f"{low:+.3f} to {high:+.3f}",
                    "better" if low > 0 else "worse" if high < 0 else "no clear change",
                )
            counts = (self.sessions["generated"][label], self.sessions["test"][label])
            rows.append(
                (
                    name,
                    *counts,
                    theirs[label],
                    ours[label],
                    f"{ours[label] - theirs[label]:+.3f}",
                    interval,
                    outcome,
                )
            )
        return rows

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Evaluation:
        scores = {name: Scores(**values) for name, values in data["scores"].items()}
        return cls(
            **{
                **data,
                "verdict": Verdict(**data["verdict"]),
                "scores": scores,
                "audit": Audit.from_json(data["audit"]),
                "embedding": Embedding(**data["embedding"]) if data.get("embedding") else None,
            }
        )
