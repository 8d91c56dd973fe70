"""Where a job computes: its device, its precision, and its rank among the processes that share it."""

import platform
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import distributed

Value = TypeVar("Value")

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    cores: int  # this process's share
    rank: int = 0
    ranks: int = 1

    @classmethod
    def claim(cls, kind: str, index: int, *, precision: str, cores: int) -> "Hardware":
        """Set this process up for a device. Any process group must be joined before `gather` is used."""
        device = torch.device(kind, index) if kind == "cuda" else torch.device(kind)
        if kind == "cuda":
            torch.cuda.set_device(device)
            if platform.system() == "Windows" or "microsoft" in platform.release().lower():  # or WSL
                # That driver spills into the computer's memory, where a smaller pass would be far quicker.
                free, total = torch.cuda.mem_get_info(device)
                torch.cuda.set_per_process_memory_fraction(0.95 * free / total, device)
        if precision == "auto" and kind == "cuda":
            precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
        torch.set_num_threads(cores)
        place = (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else ()
        return cls(device, _DTYPES.get(precision, torch.float32), cores, *place)

    @property
    def leads(self) -> bool:
        """Only the leading rank writes and prints."""
        return self.rank == 0

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    @property
    def name(self) -> str:
        if self.device.type == "cuda":
            return torch.cuda.get_device_name(self.device)
        if self.device.type == "mps":
            return "Apple GPU"
        info = Path("/proc/cpuinfo")
        names = (
            [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
        )
        name = names[0].partition(":")[2].strip() if names else platform.processor() or platform.machine()
        return f"{name}, {self.cores} {'core' if self.cores == 1 else 'cores'}"

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def synchronize(self) -> None:
        if self.device.type != "cpu":
            torch.accelerator.synchronize()

    def gather(self, value: Value) -> Sequence[Value]:
        """Every rank's value, in the order of the ranks."""
        values: list[Any] = [value] * self.ranks
        if self.ranks > 1:
            distributed.all_gather_object(values, value)
        return values
