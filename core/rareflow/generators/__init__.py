"""The generators. To add one, write its module and give it an entry here."""

from rareflow.generators.base import Generator
from rareflow.generators.session_diffusion.settings import DiffusionSettings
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
)
DEFAULT_GENERATOR = "session-diffusion"
