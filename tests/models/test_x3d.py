import subprocess
import sys

SCRIPT = """
import torch
import timm, torchvision
vars(torch.jit).pop("script", None)
from slr_bench.models.backbones.x3d import X3d
X3d()(torch.rand(2, 3, 4, 32, 32)).sum().backward()
assert not hasattr(torch.jit, "script")
"""


def test_x3d_trains_without_torchscript_and_leaves_torch_as_it_was():
    # A process of its own, as fvcore is imported only once.
    subprocess.run([sys.executable, "-W", "error:'saved_variables'", "-c", SCRIPT], check=True)
