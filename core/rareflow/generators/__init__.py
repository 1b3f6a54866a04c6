"""The generators. To add one, write its module and give it an entry here."""

from rareflow.generators.base import Generator
from rareflow.generators.imaging.settings import (
    DIFFUSION_PRESETS,
    GAN_PRESETS,
    GanSettings,
    NetDiffusSettings,
    TcdmSettings,
)
from rareflow.generators.settings import DiffusionSettings, JitterSettings, MarkovSettings
from rareflow.learning.method import Method, Registry

IMAGES = "images"
GENERATORS: Registry[type[Generator]] = Registry(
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
    *(
        Method(
            name,
            summary,
            ("records", "packets"),
            IMAGES,
            settings,
            f"rareflow.generators.imaging.model:{implementation}",
            GAN_PRESETS if settings is GanSettings else DIFFUSION_PRESETS,
            reads_payloads=True,
        )
        for name, implementation, settings, summary in (
            (
                "tcdm",
                "Tcdm",
                TcdmSettings,
                "The published method: diffusion of two images, given class and statistics. Slow.",
            ),
            (
                "netdiffus",
                "NetDiffus",
                NetDiffusSettings,
                "A rival of tcdm: image diffusion, given only the class.",
            ),
            ("wgan-gp", "WganGp", GanSettings, "A rival of tcdm: a feed-forward GAN on the same images."),
            ("netshare", "NetShare", GanSettings, "A rival of tcdm: a recurrent GAN on the same images."),
        )
    ),
)
SEQUENCE_GENERATORS = [name for name, each in GENERATORS.items() if each.output != IMAGES]
DEFAULT_GENERATOR = "session-diffusion"
