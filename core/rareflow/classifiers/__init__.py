"""The classifiers. To add one, write its module and give it an entry here."""

from rareflow.classifiers.base import Classifier
from rareflow.classifiers.settings import ForestSettings
from rareflow.learning.method import Method, Registry

CLASSIFIERS: Registry[Classifier] = Registry(
    "classifier",
    Method(
        "forest",
        "A random forest on the first 32 lengths and each direction's count, total and largest length.",
        ("records", "packets"),
        "class probabilities",
        ForestSettings,
        "rareflow.classifiers.forest:Forest",
    ),
    Method(
        "extra-trees",
        "Extremely randomised trees that also see handshake and data lengths, bursts and timing.",
        ("records", "packets"),
        "class probabilities",
        ForestSettings,
        "rareflow.classifiers.forest:ExtraTrees",
    ),
)
DEFAULT_CLASSIFIER = "forest"
