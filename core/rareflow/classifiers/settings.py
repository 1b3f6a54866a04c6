from dataclasses import dataclass

from rareflow.learning.method import Value, choice, setting, switch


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
