"""The generators. To add one, write its module and give it an entry here."""

from rareflow.features.sequences import View
from rareflow.generators.base import Generator
from rareflow.generators.imaging.settings import (
    DIFFUSION_PRESETS,
    GAN_PRESETS,
    GanSettings,
    NetDiffusSettings,
    TcdmSettings,
)
from rareflow.generators.settings import (
    TRANSFORMER_PRESETS,
    DiffusionSettings,
    JitterSettings,
    MarkovSettings,
    TransformerSettings,
)
from rareflow.generators.tabddpm.settings import TABDDPM_PRESETS, TabDdpmSettings
from rareflow.learning.method import Method, Registry, Value

IMAGES = "images"


def _of_images(
    name: str, summary: str, settings: type, presets: dict[Value, dict[str, Value]], model: str
) -> Method[type[Generator]]:
    place = f"rareflow.generators.imaging.model:{model}"
    return Method(
        name, summary, ("records", "packets"), IMAGES, settings, place, presets, reads_payloads=True
    )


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
        "transformer",
        "A small GPT-2 that writes a session step by step, and can learn from other traffic too.",
        ("records", "packets"),
        "sessions",
        TransformerSettings,
        "rareflow.generators.transformer:Transformer",
        TRANSFORMER_PRESETS,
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
    Method(
        "tabddpm",
        "Learns each class's rows of flow statistics, then makes new ones by removing noise step by step.",
        ("table",),
        "rows",
        TabDdpmSettings,
        "rareflow.generators.tabddpm.model:TabDdpm",
        TABDDPM_PRESETS,
    ),
    _of_images(
        "tcdm",
        "The published method: diffusion of two images, given class and statistics. Slow.",
        TcdmSettings,
        DIFFUSION_PRESETS,
        "Tcdm",
    ),
    _of_images(
        "netdiffus",
        "A rival of tcdm: image diffusion, given only the class.",
        NetDiffusSettings,
        DIFFUSION_PRESETS,
        "NetDiffus",
    ),
    _of_images(
        "wgan-gp",
        "A rival of tcdm: a feed-forward GAN on the same images.",
        GanSettings,
        GAN_PRESETS,
        "WganGp",
    ),
    _of_images(
        "netshare",
        "A rival of tcdm: a recurrent GAN on the same images.",
        GanSettings,
        GAN_PRESETS,
        "NetShare",
    ),
)
ON_SEVERAL_GPUS = ("tcdm", "netdiffus", "transformer")
SEQUENCE_GENERATORS = [name for name, each in GENERATORS.items() if each.output == "sessions"]


def default_generator(view: View) -> str:
    return next(name for name, each in GENERATORS.items() if view in each.views)
