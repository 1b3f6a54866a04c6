from dataclasses import dataclass

from rareflow.learning.method import Value, WithOther, choice, setting, switch

POSITIONS = 128
LONGEST = POSITIONS - 2  # steps, between the first token and the end


@dataclass(frozen=True)
class GptSettings(WithOther):
    preset: str = choice("The published network is paper, and wants a GPU", "compact", "paper")
    unlabelled: bool = switch(True, "Learn from unlabelled sessions too")
    clusters: int = setting(0, "K-Means clusters; 0 scales them with the data", 0, 65_536)
    log_sizes: bool = switch(True, "Cluster by the logarithm of the size, not by size / 1500")
    width: int = setting(64, "Channels of the network", 8, 2048)
    depth: int = setting(2, "Blocks of the network", 1, 48)
    heads: int = setting(4, "Attention heads", 1, 64)
    dropout: float = setting(0.0, "Dropout", 0.0, 0.9)
    training_steps: int = setting(600, "Most training steps, for each project", 1, 1_000_000)
    batch_steps: int = setting(1024, "Records or packets in a training batch", 256, 1_000_000)
    learning_rate: float = setting(0.004, "Peak learning rate", 0.00001, 1.0)


GPT_PAPER: dict[str, Value] = {
    "log_sizes": False,
    "width": 512,
    "depth": 6,
    "heads": 8,
    "dropout": 0.1,
    "training_steps": 5000,
    "batch_steps": 4096,
    "learning_rate": 0.0003,
}
