"""GPT-2 over a class token, a session's tokens and an end token."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import DynamicCache, GPT2Config, GPT2Model

from rareflow.errors import RareflowError
from rareflow.features.ragged import Array
from rareflow.learning.devices import Batch, mixed_precision
from rareflow.learning.transformer.settings import POSITIONS, GptSettings

NO_TARGET = -100
_LIVE_SHARE = 0.8  # ended sessions leave the cache once fewer than this go on: that copies it
_WAVE_HEIGHT = 0.05


class FlowGpt(nn.Module):
    """The tokens are the clusters, the end, a generic first token, and one for each kind of session."""

    def __init__(self, centres: Array, kinds: int, settings: GptSettings) -> None:
        super().__init__()
        if settings.width % settings.heads:
            raise RareflowError(
                f"The width, {settings.width}, must be a multiple of the {settings.heads} heads."
            )
        self.end, self.generic, self.first_kind = range(len(centres), len(centres) + 3)
        config = GPT2Config(
            vocab_size=self.first_kind + kinds,
            n_positions=POSITIONS,
            n_embd=settings.width,
            n_layer=settings.depth,
            n_head=settings.heads,
            activation_function="gelu",  # several times as fast on a CPU as GPT-2's approximation of it
            bos_token_id=self.generic,
            eos_token_id=self.end,
            use_cache=False,
            **dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), settings.dropout),
        )
        self.gpt = GPT2Model(config)
        if settings.log_sizes:
            self.gpt.wte.weight.data[: self.end] = _waves(torch.tensor(centres), settings.width)

    def forward(self, batch: Batch) -> Tensor:
        """Several sessions share a row, and each sees only its own past.

        `share` is the rows for each target in the whole batch, so that its pieces weigh what they should.
        """
        tokens, positions, targets, share = batch
        owners = (positions == 0).cumsum(1)
        states = self.states(tokens, owners[:, :, None] == owners[:, None], positions)
        total = functional.cross_entropy(
            self.logits(states).flatten(0, 1), targets.flatten(), reduction="sum"
        )
        return total * float(share) / len(tokens)

    def states(self, tokens: Tensor, visible: Tensor, positions: Tensor | None = None) -> Tensor:
        """`visible[row, i, j]` says whether token i may see token j, if j comes no later."""
        mask = visible.tril()[:, None]
        states: Tensor = self.gpt(tokens, attention_mask=mask, position_ids=positions).last_hidden_state
        return states

    def logits(self, states: Tensor) -> Tensor:
        """Of the clusters and the end. The embedding serves as the output layer too."""
        return functional.linear(states, self.gpt.wte.weight[: self.end + 1])

    @torch.inference_mode()
    def sample(self, kinds: Tensor, chances: Tensor, temperature: float) -> Tensor:
        """A row of tokens for each session, padded with the end. `chances` has a number for each draw."""
        result, cache = torch.full_like(chances, self.end, dtype=torch.int64), DynamicCache()
        rows, last = torch.arange(len(kinds), device=kinds.device), self.first_kind + kinds
        for position in range(chances.shape[1]):
            with mixed_precision(kinds.device):  # the cache's keyword differs between versions
                states = self.gpt(last[:, None], cache, use_cache=True).last_hidden_state[:, 0]
            logits = self.logits(states.float())[:, : self.end + (position > 0)]
            cumulative = (logits / temperature).softmax(1).cumsum(1)
            drawn = torch.searchsorted(cumulative, chances[rows, position, None] * cumulative[:, -1:])[:, 0]
            result[rows, position] = last = drawn.masked_fill(last == self.end, self.end)
            live = torch.nonzero(last != self.end)[:, 0]
            if not len(live):
                break
            if len(live) < _LIVE_SHARE * len(rows):
                cache.batch_select_indices(live)
                rows, last = rows[live], last[live]
        return result


def _waves(centres: Tensor, width: int) -> Tensor:
    """Embeddings in which near clusters start out alike. Little data could not teach that."""
    of_gaps = torch.arange(width) % 3 == 2  # the other waves run over the sizes
    rates = torch.randn(2, width) / torch.logspace(-1, 1, width) * torch.stack([~of_gaps, of_gaps])
    return _WAVE_HEIGHT * torch.cos(centres @ rates + 2 * torch.pi * torch.rand(width))
