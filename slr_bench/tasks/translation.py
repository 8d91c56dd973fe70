"""A sentence of the spoken language, in its own word order."""

import statistics
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from slr_bench.manifest import Sample
from slr_bench.models.decoder import END, Memory, TextDecoder
from slr_bench.models.sentences import TranslationModel
from slr_bench.results.calibration import require_finite
from slr_bench.results.sentences import bleu4
from slr_bench.tasks.sentences import Vocabulary, Written, batches_by_length
from slr_bench.tasks.task import Network

MAX_TOKENS = 256  # of a sentence that is written
_IGNORED = -100


class Translation:
    batches = staticmethod(batches_by_length)

    def __init__(self, tokens: Sequence[str], *, beam: int = 1, label_smoothing: float = 0) -> None:
        self._vocabulary, self._beam = Vocabulary(tokens, "translation"), beam
        self._smoothing = label_smoothing

    def training_pair(self, inputs: list[Tensor], samples: Sequence[Sample]) -> tuple[list[Tensor], Tensor]:
        """The targets are [B, L], each closed by the end token."""
        rows = [torch.tensor([*self._vocabulary.encode(sample.label), END]) for sample in samples]
        return inputs, pad_sequence(rows, batch_first=True, padding_value=_IGNORED).to(inputs[0].device)

    def loss(self, network: Network, inputs: list[Tensor], targets: Tensor) -> Tensor:
        return _losses(network(inputs, _previous(targets)), targets, self._smoothing).sum()

    def transcribe(self, network: TranslationModel, inputs: list[Tensor]) -> list[str]:
        return self._write(network.head, network.head.read(*network.encode(inputs)))

    def answer(
        self, network: TranslationModel, inputs: list[Tensor], samples: Sequence[Sample]
    ) -> list[Written]:
        memory, targets = network.head.read(*network.encode(inputs)), self.training_pair(inputs, samples)[1]
        losses = _losses(network.head(memory, _previous(targets))[0], targets, 0).tolist()
        require_finite(losses)
        return list(map(Written, self._write(network.head, memory), losses))

    def validate(self, answers: Iterable[Written], samples: Sequence[Sample]) -> dict[str, float]:
        answers = list(answers)
        return {
            "val_bleu4": bleu4([s.label for s in samples], [answer.text for answer in answers]),
            "val_loss": statistics.fmean(answer.loss for answer in answers),
        }

    def _write(self, decoder: TextDecoder, memory: Memory) -> list[str]:
        return [self._vocabulary.decode(row) for row in beam_search(decoder, memory, self._beam).tolist()]


def _previous(targets: Tensor) -> Tensor:
    return F.pad(targets[:, :-1].clamp_min(0), (1, 0), value=END)


def _losses(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """[B, L, tokens] -> [B], for each token of the target."""
    losses = F.cross_entropy(
        logits.float().transpose(1, 2),
        targets,
        ignore_index=_IGNORED,
        label_smoothing=smoothing,
        reduction="none",
    )
    return losses.sum(1) / (targets != _IGNORED).sum(1)


def beam_search(decoder: TextDecoder, memory: Memory, width: int) -> Tensor:
    """Tokens [B, L], filled up with the end token. The best mean log probability of a token wins."""
    clips, device = len(memory.steps), memory.steps.device
    rows = torch.arange(clips, device=device).repeat_interleave(width)
    memory = Memory(memory.steps[rows], memory.valid[rows], memory.state[:, rows])
    first = torch.arange(clips, device=device) * width  # each clip's first row
    tokens, ended = decoder.start(memory), torch.zeros_like(rows, dtype=torch.bool)
    totals = torch.full((clips * width,), -torch.inf, device=device).index_fill(0, first, 0)
    while tokens.shape[1] <= MAX_TOKENS and not ended.all():
        logits, memory = decoder(memory, tokens[:, -1:])
        scores = logits[:, 0].float().log_softmax(-1)
        scores[ended] = -torch.inf
        scores[ended, END] = 0
        best, choices = (totals[:, None] + scores).view(clips, -1).topk(width)
        parents, new = (
            (first[:, None] + choices // scores.shape[1]).flatten(),
            choices.flatten() % scores.shape[1],
        )
        tokens, totals = torch.cat([tokens[parents], new[:, None]], 1), best.flatten()
        memory, ended = memory._replace(state=memory.state[:, parents].contiguous()), new == END
    return tokens[first + (totals / ((tokens != END).sum(1) + 1)).view(clips, -1).argmax(1), 1:]
