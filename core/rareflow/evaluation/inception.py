"""FID and KID, on the features that an ImageNet Inception-v3 gives (the TCDM paper's section 5.2.2)."""

from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch.nn import functional
from torch_fidelity.metric_fid import KEY_METRIC_FID, fid_features_to_statistics, fid_statistics_to_metric
from torch_fidelity.metric_kid import KEY_METRIC_KID_MEAN, kid_features_to_metric
from torchvision.models import Inception3

from rareflow.errors import RareflowError
from rareflow.features.images import RANGES, Kind
from rareflow.features.ragged import Array, chunks
from rareflow.learning.devices import best_device
from rareflow.learning.images import ImageStack
from rareflow.task import Task

REPOSITORY, _FILE = "timm/inception_v3.tv_in1k", "model.safetensors"
_SIDE = 299


class NoWeights(RareflowError):
    pass


def _fetched(task: Task) -> Path:
    if isinstance(cached := try_to_load_from_cache(REPOSITORY, _FILE), str):
        return Path(cached)
    task.notify(f"Fetching the Inception-v3 weights {REPOSITORY} (96 MB) from Hugging Face, once.")
    try:
        return Path(hf_hub_download(REPOSITORY, _FILE))
    except Exception as error:  # each HTTP client has errors of its own
        raise NoWeights(
            f"FID needs the Inception-v3 weights, and they could not be fetched ({type(error).__name__}). "
            f"Download {_FILE} of {REPOSITORY} from Hugging Face, and name that file."
        ) from error


class Inception:
    def __init__(self, weights: Path | None, task: Task) -> None:
        path, network = weights or _fetched(task), Inception3(aux_logits=False, init_weights=False)
        try:
            state = {name: each for name, each in load_file(path).items() if not name.startswith("AuxLogits")}
            network.load_state_dict(state)
        except (OSError, SafetensorError, RuntimeError) as error:
            raise RareflowError(
                f"{path} is not the weights of an Inception-v3: name {_FILE} of {REPOSITORY}."
            ) from error
        network.fc = torch.nn.Identity()
        self._network = network.eval().to(best_device(), memory_format=torch.channels_last)
        self._at_once = 64 if best_device().type == "cuda" else 4

    @torch.no_grad()
    def features(self, stack: ImageStack, kind: Kind, task: Task) -> Array:
        (low, high), rows = RANGES[kind], []
        for some in chunks(len(stack), self._at_once):
            task.report("Computing Inception features", some[0] / len(stack))
            images = stack[some].images(kind)
            grey = ((images - low) / (high - low) * 255).round()
            resized = functional.interpolate(grey[:, None], _SIDE, mode="bilinear") / 127.5 - 1
            rows.append(self._network(resized.expand(-1, 3, -1, -1)).cpu().numpy())
        return np.vstack(rows).astype(np.float64)


def fid(first: Array, second: Array) -> float:
    # A few hundred rows span few of the 2,048 dimensions. Within their span FID is the same, and far quicker.
    both = np.vstack([first, second])
    turned = torch.linalg.qr(torch.from_numpy(both - both.mean(axis=0)).T, mode="r").R.T
    statistics = map(fid_features_to_statistics, turned.split([len(first), len(second)]))
    return max(float(fid_statistics_to_metric(*statistics, verbose=False)[KEY_METRIC_FID]), 0.0)


def kid(first: Array, second: Array) -> float:
    """Of two sets of one size, taken whole."""
    sets = map(torch.from_numpy, (first, second))
    result = kid_features_to_metric(*sets, kid_subsets=1, kid_subset_size=len(first), verbose=False)
    return float(result[KEY_METRIC_KID_MEAN])
