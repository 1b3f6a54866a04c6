"""The defaults are the `compact` preset."""

from dataclasses import dataclass

from rareflow.learning.method import Value, choice, setting, switch

DIFFUSION_PRESETS: dict[Value, dict[str, Value]] = {
    "paper": {
        "training_steps": 50_000,
        "batch_size": 16,
        "learning_rate": 0.0001,
        "width": 64,
        "depth": 3,
        "patch": 1,
        "precondition": False,
        "sampler": "ancestral",
        "sampling_steps": 1000,
    }
}
GAN_PRESETS: dict[Value, dict[str, Value]] = {
    "paper": {"training_steps": 100_000, "batch_size": 64, "learning_rate": 0.0001, "width": 512}
}
AFTER_TRAINING = ("sampler", "sampling_steps", "compile")  # these leave a trained model as it is
_STEPS, _BATCH, _RATE = "Most training steps for each image", "Images in a batch", "Peak learning rate"


@dataclass(frozen=True)
class ImageSettings:
    preset: str = choice("The preset compact suits a CPU, and paper needs a GPU", "compact", "paper")
    sharpen: bool = switch(True, "Sharpen the images")
    training_steps: int = setting(1200, _STEPS, 1, 10_000_000)
    batch_size: int = setting(8, _BATCH, 1, 4096)
    learning_rate: float = setting(0.002, _RATE, 0.00001, 1.0)


@dataclass(frozen=True)
class NetDiffusSettings(ImageSettings):
    width: int = choice("Channels of the network", 16, 8, 24, 32, 48, 64, 96, 128)
    depth: int = setting(1, "Blocks in each stage of the network", 1, 8)
    patch: int = choice("Pixels a side that are folded into channels", 4, 1, 2, 8, 16)
    precondition: bool = switch(True, "Start from each class's median image")
    sampler: str = choice("Sampler", "dpm-solver++", "ddim", "ancestral")
    sampling_steps: int = setting(20, "Steps of the sampler", 2, 1000)
    compile: bool = switch(True, "Compile the network on a GPU")


@dataclass(frozen=True)
class TcdmSettings(NetDiffusSettings):
    metadata: bool = switch(True, "Condition on the five statistics")


@dataclass(frozen=True)
class GanSettings(ImageSettings):
    training_steps: int = setting(2000, _STEPS, 1, 10_000_000)
    batch_size: int = setting(16, _BATCH, 1, 4096)
    learning_rate: float = setting(0.004, _RATE, 0.00001, 1.0)
    width: int = setting(64, "Channels of the network", 8, 2048)
    critic_steps: int = setting(2, "Steps of the critic for each of the generator", 1, 20)
