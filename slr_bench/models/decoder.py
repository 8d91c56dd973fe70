"""A recurrent decoder that writes a sentence, attending to an encoder's steps."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from slr_bench.models.layers import valid_steps

END = 1  # the token that ends a sentence, and stands before its first word
_WIDTH = 256


class Memory(NamedTuple):
    steps: Tensor  # [B, S, width]
    valid: Tensor  # [B, S]
    state: Tensor  # [1, B, width], from which the writer starts


class TextDecoder(nn.Module):
    def __init__(self, width: int, tokens: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        # Windows of pixels know nothing of their neighbours, so the steps are first read in both directions.
        self.reader = nn.GRU(width, _WIDTH // 2, batch_first=True, bidirectional=True)
        self.embedding = nn.Embedding(tokens, _WIDTH)
        self.writer = nn.GRU(_WIDTH, _WIDTH, batch_first=True)
        self.query = nn.Linear(_WIDTH, _WIDTH)
        self.combine = nn.Linear(2 * _WIDTH, _WIDTH)
        self.output = nn.Linear(_WIDTH, tokens)

    def read(self, features: Tensor, lengths: Tensor) -> Memory:
        """From features [B, S, D] of which each clip has `lengths` [B]."""
        packed = pack_padded_sequence(self.dropout(features), lengths, batch_first=True, enforce_sorted=False)
        steps, ends = self.reader(packed)
        state = ends.transpose(0, 1).flatten(1)[None]
        return Memory(pad_packed_sequence(steps, batch_first=True)[0], valid_steps(features, lengths), state)

    def start(self, memory: Memory) -> Tensor:
        return torch.full((len(memory.steps), 1), END, device=memory.steps.device)

    def forward(self, memory: Memory, previous: Tensor) -> tuple[Tensor, Memory]:
        """Logits [B, L, tokens] of what follows each of `previous` [B, L], and the memory to go on from."""
        written, state = self.writer(self.dropout(self.embedding(previous)), memory.state)
        seen = F.scaled_dot_product_attention(
            self.query(written), memory.steps, memory.steps, memory.valid[:, None], scale=_WIDTH**-0.25
        )
        logits = self.output(self.dropout(self.combine(torch.cat([written, seen], -1)).tanh()))
        return logits, memory._replace(state=state)
