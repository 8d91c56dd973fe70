"""Imported once by the server that jobs are forked from, so that no job waits for these imports."""

import atexit
import gc
from importlib import import_module

gc.disable()  # imports make objects and no garbage, and searching them takes a quarter of their time
for module in ("albumentations", "timm.utils", "slr_bench.runs.evaluating", "slr_bench.runs.training"):
    import_module(module)
torch = import_module("torch")
torch.optim.SGD([torch.empty(0)])  # the first optimiser imports torch's compiler, which takes seconds
gc.freeze()  # or each job's collector would search, and so copy, all that these imports made
gc.enable()
atexit.register(gc.unfreeze)  # or Triton, at exit, prints a page about the objects that it could not free
