from dataclasses import dataclass

from rareflow.learning.method import setting, switch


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
