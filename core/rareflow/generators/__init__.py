"""The generators. To add one, write its module and give it an entry here."""

from rareflow.generators.base import Generator
from rareflow.generators.settings import DiffusionSettings, JitterSettings, MarkovSettings
from rareflow.learning.method import Method, Registry

GENERATORS: Registry[Generator] = Registry(
    "generator",
    Method(
        "session-diffusion",
        "Learns each class's sequences, then builds new ones by filling in blanks, a few steps at a time.",
        ("records", "packets"),
        "sessions",
        DiffusionSettings,
        "rareflow.generators.session_diffusion.model:SessionDiffusion",
    ),
    Method(
        "markov",
        "A cheap rival: each step depends on the one before it alone.",
        ("records", "packets"),
        "sessions",
        MarkovSettings,
        "rareflow.generators.markov:Markov",
    ),
    Method(
        "jitter",
        "A cheap rival: copies of real sessions, with noise on their lengths and gaps.",
        ("records", "packets"),
        "sessions",
        JitterSettings,
        "rareflow.generators.jitter:Jitter",
    ),
)
DEFAULT_GENERATOR = "session-diffusion"
