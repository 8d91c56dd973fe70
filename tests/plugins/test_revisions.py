import sys
from types import ModuleType

import pytest

from slr_bench.plugins import revision_of

FILES = {
    "pack/__init__.py": "from .nets import Net\n",
    "pack/nets.py": "from . import layers\nclass Net:\n    def forward(self):\n        import beside\n",
    "pack/layers.py": "import torch\nWIDTH = 1\n",
    "pack/plots.py": "",
    "beside.py": "DEPTH = 1\n",
}


@pytest.mark.parametrize("edited", FILES)
def test_a_module_counts_with_all_that_it_imports_and_nothing_else(lab, edited):
    for name, text in FILES.items():
        lab(name, text)
    before = revision_of({"_target_": "pack.Net"})
    lab(edited, FILES[edited].replace("\n", "\r\n"))
    assert revision_of({"_target_": "pack.Net"}) == before
    lab(edited, FILES[edited] + "MORE = 2\n")
    assert (revision_of({"_target_": "pack.Net"}) == before) == (edited == "pack/plots.py")


CELL = """
import torch
from dataclasses import dataclass
from torch import nn
@dataclass
class Options:
    depth: int = 2
WIDTH, KINDS, OPTIONS, TABLE, OTHER = 8, {"a", "b"}, Options(3), torch.ones(2), 1
def act(x, gain=1.5): return x.relu() * gain
class Base(nn.Module):
    def forward(self, x): return [act(x) for _ in KINDS][0] + TABLE
class Net(Base):
    def __init__(self):
        super().__init__()
        self.size = WIDTH * OPTIONS.depth
"""


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("8,", "9,", True),
        ("relu", "tanh", True),
        ("1.5", "2.5", True),
        ("Options(3)", "Options(4)", True),
        ("ones", "zeros", True),
        ("[0] +", "[0] -", True),
        ("(2), 1", "(2), 2", False),
        ("class Base", "# a remark\n\nclass Base", False),
    ],
)
def test_a_cells_class_counts_with_all_that_it_uses_and_nothing_else(monkeypatch, old, new, counts):
    def revision(text):
        monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
        exec(text, vars(main))
        return revision_of({"_target_": "__main__.Net"})

    assert (revision(CELL) != revision(CELL.replace(old, new))) == counts


def test_upgrading_torch_renames_no_run():
    assert revision_of({"loss": {"_target_": "torch.nn.CrossEntropyLoss"}}) is None
