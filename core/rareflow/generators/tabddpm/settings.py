from dataclasses import dataclass

from rareflow.learning.method import Value, choice, setting, switch

PAPER = "paper"


@dataclass(frozen=True)
class TabDdpmSettings:
    preset: str = choice(
        "The published recipe is paper; robust is made for few, skewed rows", "robust", PAPER
    )
    epochs: int = setting(15, "Passes over what a class's model learns from", 1, 100_000)
    batch_size: int = setting(256, "Examples in a training batch", 2, 100_000)
    learning_rate: float = setting(0.004, "Peak learning rate", 0.00001, 1.0)
    sampling_steps: int = setting(10, "Denoising steps for each sample", 2, 500)
    caution: float = setting(0.2, "How much room samples leave to larger classes", 0.0, 1.0)
    repair: bool = switch(True, "Mend values that no real row could have")


TABDDPM_PRESETS: dict[Value, dict[str, Value]] = {
    PAPER: {"epochs": 50, "batch_size": 128, "learning_rate": 0.0001, "sampling_steps": 500, "repair": False}
}
