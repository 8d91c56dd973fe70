"""Glosses in the order in which they are signed, by connectionist temporal classification."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from slr_bench.manifest import Sample
from slr_bench.results.calibration import Scores, require_finite
from slr_bench.results.sentences import word_error_rate
from slr_bench.tasks.sentences import Vocabulary, Written, batches_by_length
from slr_bench.tasks.task import Network

BLANK = 1


def steps_needed(tokens: Sequence[object]) -> int:
    """A token that follows itself needs a blank in between."""
    return len(tokens) + sum(first == second for first, second in pairwise(tokens))


class Ctc:
    batches = staticmethod(batches_by_length)

    def __init__(self, tokens: Sequence[str], *, beam: int = 1, wer_rules: str = "") -> None:
        self._vocabulary, self._beam, self._rules = Vocabulary(tokens, "ctc"), beam, wer_rules

    def training_pair(
        self, inputs: list[Tensor], samples: Sequence[Sample]
    ) -> tuple[list[Tensor], list[list[int]]]:
        return inputs, [self._vocabulary.encode(sample.label) for sample in samples]

    def loss(self, network: Network, inputs: list[Tensor], targets: Sequence[list[int]]) -> Tensor:
        logits, lengths = network(inputs)
        return _losses(logits, lengths, targets).sum()

    def transcribe(self, network: Network, inputs: list[Tensor]) -> list[str]:
        return self._decode(*network(inputs))

    def answer(self, network: Network, inputs: list[Tensor], samples: Sequence[Sample]) -> list[Written]:
        logits, lengths = network(inputs)
        losses = _losses(logits, lengths, self.training_pair(inputs, samples)[1])
        return list(map(Written, self._decode(logits, lengths), losses.tolist()))

    def validate(self, answers: Iterable[Written], samples: Sequence[Sample]) -> dict[str, float]:
        answers = list(answers)
        return {
            "val_wer": word_error_rate([s.label for s in samples], [a.text for a in answers], self._rules),
            "val_loss": statistics.fmean(answer.loss for answer in answers),
        }

    def _decode(self, logits: Tensor, lengths: Tensor) -> list[str]:
        require_finite(logits.abs().max().item())
        clips = [one[:length] for one, length in zip(logits.float(), lengths.tolist(), strict=True)]
        if self._beam == 1:
            found = [[token for token, _ in groupby(clip.argmax(1).tolist())] for clip in clips]
        else:
            found = [beam_search(clip.cpu().double().softmax(1).numpy(), self._beam) for clip in clips]
        return [self._vocabulary.decode(tokens) for tokens in found]


def _losses(logits: Tensor, lengths: Tensor, targets: Sequence[list[int]]) -> Tensor:
    """[B, S, tokens] -> [B], for each token of the target.

    Sentences that are too long for their clips are never trained on. But a sped-up clip or a validation clip
    can still fall short, and its loss would be infinite, so its steps are repeated until the target fits.
    """
    enough = torch.maximum(lengths, torch.tensor([steps_needed(target) for target in targets]))
    scores = logits.float().log_softmax(-1)
    if not torch.equal(enough, lengths):
        steps = (torch.arange(int(enough.max())) * lengths[:, None] // enough[:, None]).clamp_max(
            lengths.max() - 1
        )
        scores = scores.take_along_dim(steps[..., None].to(scores.device), 1)
    counts = torch.tensor([len(target) for target in targets])
    flat = torch.tensor([token for target in targets for token in target], device=scores.device)
    losses = F.ctc_loss(scores.transpose(0, 1), flat, enough, counts, blank=BLANK, reduction="none")
    return losses / counts.to(losses.device)


def beam_search(probabilities: Scores, width: int) -> list[int]:
    """The likeliest tokens over all their alignments to [S, tokens], keeping `width` prefixes a step."""
    # For each prefix, the chance of its alignments that end in a blank, and of those that end in a token.
    beam: dict[tuple[int, ...], Sequence[float]] = {(): (1.0, 0.0)}
    for step in probabilities:
        likely = np.argpartition(-step, min(width, len(step) - 1))[: width + 1].tolist()
        grown: dict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
        for prefix, (blank, token) in beam.items():
            grown[prefix][0] += (blank + token) * step[BLANK]
            if prefix:
                grown[prefix][1] += token * step[prefix[-1]]
            for new in likely:
                if new != BLANK:
                    grown[*prefix, new][1] += step[new] * (blank if prefix[-1:] == (new,) else blank + token)
        best = sorted(grown.items(), key=lambda item: -sum(item[1]))[:width]
        lead = sum(best[0][1])  # rescaled each step, so that long clips do not underflow
        beam = {prefix: (blank / lead, token / lead) for prefix, (blank, token) in best}
    return list(next(iter(beam)))
