from dataclasses import dataclass

from rareflow.learning.method import Value, WithOther, choice, setting, switch
from rareflow.learning.transformer.settings import GPT_PAPER, LONGEST, GptSettings


@dataclass(frozen=True)
class ForestSettings:
    trees: int = setting(200, "Trees in the forest", 1, 10_000)


@dataclass(frozen=True)
class AnnSettings:
    epochs: int = setting(20, "Passes over the sessions", 1, 10_000)


@dataclass(frozen=True)
class GraphSettings:
    width: int = setting(64, "Channels of the network", 8, 2048)
    epochs: int = setting(5, "Passes over the sessions", 1, 10_000)
    least_steps: int = setting(300, "Training steps, however few the sessions", 1, 1_000_000)
    sharpen: bool = switch(True, "Sharpen the images")


@dataclass(frozen=True)
class ByteSettings:
    epochs: int = setting(10, "Passes over the sessions", 1, 10_000)
    least_steps: int = setting(600, "Training steps, however few the sessions", 1, 1_000_000)
    learning_rate: float = setting(0.002, "Peak learning rate", 0.00001, 1.0)


@dataclass(frozen=True)
class RobustSettings(ByteSettings):
    preset: str = choice("The published recipe is paper", "compact", "paper")
    packets: int = setting(32, "Packets or records that it reads", 4, 256)
    width: int = setting(32, "Channels of the network", 8, 2048)
    dropout: float = setting(0.4, "Dropout in the second twin", 0.0, 0.9)
    shared: bool = switch(True, "The twins share their weights")
    literal: bool = switch(False, "Use equation 4 as it is printed")
    waves: bool = switch(True, "Also give sizes as waves, which tell near sizes apart")
    grayscale: bool = switch(False, "Read the first 784 bytes in place of the sequences")


ROBUST_PRESETS: dict[Value, dict[str, Value]] = {"paper": {"shared": False, "literal": True, "waves": False}}


@dataclass(frozen=True)
class NeighbourSettings:
    neighbours: int = setting(5, "Neighbours that vote", 1, 1000)


@dataclass(frozen=True)
class TransformerSettings(GptSettings):
    pretrain: str = choice(
        "Pre-train on this project, the other, all that are given, or none", "all", "this", "other", "none"
    )
    frozen: bool = switch(False, "Train only a linear head")
    first_token: str = choice("In the class token's place", "masked", "generic")
    packets: int = setting(20, "Packets or records that it reads", 4, LONGEST)
    epochs: int = setting(10, "Passes over the sessions", 1, 10_000)
    least_steps: int = setting(300, "Training steps, however few the sessions", 1, 1_000_000)


TRANSFORMER_PRESETS: dict[Value, dict[str, Value]] = {"paper": GPT_PAPER}


@dataclass(frozen=True)
class TransferSettings(WithOther):
    preset: str = choice("The published network is paper, and wants a GPU", "compact", "paper")
    packets: int = setting(8, "Packets with payload that vote for a session", 1, 256)
    unmasked: bool = switch(False, "Show all but the addresses, as the paper does")
    width: int = setting(16, "Channels of the network", 8, 2048)
    dropout: float = setting(0.0, "Dropout after each convolution", 0.0, 0.9)
    source_packets: int = setting(2000, "Most packets of each class of the other project", 10, 1_000_000)
    source_epochs: int = setting(2, "Passes over those", 1, 10_000)
    epochs: int = setting(10, "Passes over this project's packets", 1, 10_000)
    least_steps: int = setting(600, "Training steps, however few the packets", 1, 1_000_000)
    learning_rate: float = setting(0.002, "Peak learning rate", 0.00001, 1.0)
    tuning_rate: float = setting(0.002, "Peak learning rate in fine-tuning", 0.00001, 1.0)
    mapper_steps: int = setting(20, "Training steps of the mapper", 1, 1_000_000)
    gentle: bool = switch(True, "The mapper starts from no change, and keeps the packets' distances")


TRANSFER_PRESETS: dict[Value, dict[str, Value]] = {
    "paper": {
        "width": 200,
        "dropout": 0.05,
        "source_packets": 200_000,
        "source_epochs": 20,
        "epochs": 20,
        "learning_rate": 0.01,
        "tuning_rate": 0.001,
        "mapper_steps": 1000,
        "gentle": False,
    }
}
