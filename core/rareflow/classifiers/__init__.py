"""The classifiers. To add one, write its module and give it an entry here."""

from rareflow.classifiers.base import Classifier, SequenceClassifier
from rareflow.classifiers.settings import (
    ROBUST_PRESETS,
    TRANSFER_PRESETS,
    TRANSFORMER_PRESETS,
    AnnSettings,
    ByteSettings,
    ForestSettings,
    GraphSettings,
    NeighbourSettings,
    RobustSettings,
    TransferSettings,
    TransformerSettings,
)
from rareflow.learning.method import Method, Registry

DETECTOR_CLASSIFIERS: Registry[type[SequenceClassifier]] = Registry(
    "classifier for detectors",
    Method(
        "forest",
        "A random forest on a row, or on the first 32 lengths and each direction's count, total and largest.",
        ("records", "packets", "table"),
        "class probabilities",
        ForestSettings,
        "rareflow.classifiers.forest:Forest",
    ),
    Method(
        "extra-trees",
        "Extremely randomised trees that also see handshake and data lengths, bursts and timing.",
        ("records", "packets", "table"),
        "class probabilities",
        ForestSettings,
        "rareflow.classifiers.forest:ExtraTrees",
    ),
)
CLASSIFIERS: Registry[type[Classifier]] = Registry(
    "classifier",
    *DETECTOR_CLASSIFIERS.values(),
    Method(
        "ann",
        "The TabDDPM paper's feed-forward network, on the forest's inputs.",
        ("records", "packets", "table"),
        "class probabilities",
        AnnSettings,
        "rareflow.classifiers.ann:Ann",
    ),
    Method(
        "tfgnn",
        "The TCDM paper's graph network, on both images and the five statistics.",
        ("records", "packets"),
        "class probabilities",
        GraphSettings,
        "rareflow.classifiers.tfgnn:Tfgnn",
        reads_payloads=True,
    ),
    Method(
        "transformer",
        "A small GPT-2 on the first 20 sizes and gaps, which first learns to predict traffic.",
        ("records", "packets"),
        "class probabilities",
        TransformerSettings,
        "rareflow.classifiers.transformer:Transformer",
        TRANSFORMER_PRESETS,
    ),
    Method(
        "da-transfer",
        "DA-Transfer: a CNN on whole packets, trained on another project and adapted to this one.",
        ("records", "packets"),
        "class probabilities",
        TransferSettings,
        "rareflow.classifiers.transfer.model:DaTransfer",
        TRANSFER_PRESETS,
        needs_other=True,
    ),
    Method(
        "robust",
        "RobustDetector: twin CNNs on sizes, directions and gaps, and the nearest class centre.",
        ("records", "packets"),
        "class probabilities",
        RobustSettings,
        "rareflow.classifiers.robust:Robust",
        ROBUST_PRESETS,
    ),
    Method(
        "cnn",
        "A rival of robust: a 1-D CNN on a session's first 784 bytes.",
        ("packets",),
        "class probabilities",
        ByteSettings,
        "rareflow.classifiers.byte_networks:Cnn",
        reads_payloads=True,
    ),
    Method(
        "maldist",
        "A rival of robust: three networks, on payload bytes, packet fields and their statistics.",
        ("packets",),
        "class probabilities",
        ByteSettings,
        "rareflow.classifiers.byte_networks:MalDist",
        reads_payloads=True,
    ),
    Method(
        "knn",
        "A rival of robust: the nearest neighbours by six statistics, or by the row.",
        ("records", "packets", "table"),
        "class probabilities",
        NeighbourSettings,
        "rareflow.classifiers.neighbours:Neighbours",
    ),
)
DEFAULT_CLASSIFIER = "forest"
SELF_SUFFICIENT = [name for name, each in CLASSIFIERS.items() if not each.needs_other]
