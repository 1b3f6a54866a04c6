from dataclasses import dataclass

from rareflow.learning.method import setting


@dataclass(frozen=True)
class ForestSettings:
    trees: int = setting(200, "Trees in the forest", 1, 10_000)
