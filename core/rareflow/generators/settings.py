from dataclasses import dataclass

from rareflow.learning.method import Value, setting, switch
from rareflow.learning.transformer.settings import GPT_PAPER, GptSettings


@dataclass(frozen=True)
class DiffusionSettings:
    training_steps: int = setting(300, "Most training steps; realism takes twice as many", 1, 1_000_000)
    batch_steps: int = setting(1536, "Records or packets in a training batch", 256, 1_000_000)
    learning_rate: float = setting(0.006, "Peak learning rate", 0.00001, 1.0)
    width: int = setting(64, "Channels of the network", 8, 2048)
    depth: int = setting(2, "Blocks of the network", 1, 48)
    sampling_steps: int = setting(4, "Rounds in which a sample's blanks are filled", 1, 256)


@dataclass(frozen=True)
class MarkovSettings:
    bins_per_octave: int = setting(4, "States for each doubling of the length", 1, 1000)


@dataclass(frozen=True)
class JitterSettings:
    noise: float = setting(0.2, "Relative noise at the most variety", 0.0, 2.0)


@dataclass(frozen=True)
class TransformerSettings(GptSettings):
    temperature: float = setting(1.0, "Above 1, unlikely tokens come more often", 0.1, 3.0)
    centres: bool = switch(False, "A token stands for its cluster's mean, not for a random member")


TRANSFORMER_PRESETS: dict[Value, dict[str, Value]] = {"paper": GPT_PAPER | {"centres": True}}
