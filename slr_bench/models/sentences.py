"""Any encoder over a whole sentence, with a head that gives glosses or writes text."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from slr_bench.models.decoder import TextDecoder
from slr_bench.models.layers import valid_steps
from slr_bench.models.model import Model
from slr_bench.models.spec import window_hop

_WINDOWS_IN_A_PASS = 32


class SentenceModel(Model):
    """Takes clips of any lengths: each uint8 [3, T, H, W], or skeletons [T, 50, 3]."""

    def encode(self, clips: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Features [B, S, D], and each clip's number of steps [B], on the CPU."""
        if steps := getattr(self.encoder, "steps", None):
            lengths = torch.tensor([len(clip) for clip in clips])
            points = self.normalize(pad_sequence(list(clips), batch_first=True, padding_value=torch.nan))
            return steps(points, valid_steps(points, lengths)), lengths
        windows = [self._windows(clip) for clip in clips]
        counts, together = [len(some) for some in windows], torch.cat(windows)
        passes = [together] if self.training else together.split(_WINDOWS_IN_A_PASS)
        features = torch.cat([self.features(some) for some in passes])
        return pad_sequence(list(features.split(counts)), batch_first=True), torch.tensor(counts)

    def _windows(self, clip: Tensor) -> Tensor:
        """One clip as a batch of windows of `frames`. The first and last frames are held beyond the ends."""
        length, hop = self.normalize.length(clip), window_hop(self.frames)
        starts = torch.arange(0, length, hop) - (self.frames - hop) // 2
        return self.normalize.windows(
            clip, (starts[:, None] + torch.arange(self.frames)).clamp(0, length - 1)
        )


class GlossModel(SentenceModel):
    task = "ctc"

    def forward(self, clips: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Logits [B, S, tokens], and each clip's number of steps [B]."""
        features, lengths = self.encode(clips)
        logits = self.head(features)
        return _gated(logits.float(), lengths) if self.encoder.gates_blank else logits, lengths


def _gated(logits: Tensor, lengths: Tensor) -> Tensor:
    """Log probabilities [B, S, tokens], in which whether there is a sign is decided apart from which it is.

    Under one softmax a new signer's unfamiliar sign scores low for every gloss, loses to the blank and is
    dropped. Here the blank's logit is a gate, and the steps that pass it vote together on the gloss, five at
    a time, so that a doubtful sign is not written as two.
    """
    unknown, gate, glosses = logits.split([1, 1, logits.shape[2] - 2], 2)
    votes = (((-gate.detach()).sigmoid() + 1e-3) * valid_steps(logits, lengths)[..., None]).mT
    pooled = F.avg_pool1d(glosses.mT * votes, 5, 1, 2) / F.avg_pool1d(votes, 5, 1, 2).clamp_min(1e-6)
    never = torch.full_like(unknown, -30)
    return torch.cat([never, F.logsigmoid(gate), F.logsigmoid(-gate) + pooled.mT.log_softmax(2)], 2)


class TranslationModel(SentenceModel):
    task = "translation"
    head: TextDecoder

    def forward(self, clips: Sequence[Tensor], previous: Tensor) -> Tensor:
        """Logits [B, L, tokens] of the token after each of `previous` [B, L]."""
        memory = self.head.read(*self.encode(clips))
        return self.head(memory, previous)[0]
