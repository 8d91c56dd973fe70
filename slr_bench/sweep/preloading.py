"""Imported once by the server that jobs are forked from, so that no job waits for these imports."""

import atexit
import gc

import albumentations  # noqa: F401
import timm.utils  # noqa: F401  and torchvision with it
import torch

import slr_bench.runs.evaluating
import slr_bench.runs.training  # noqa: F401

torch.optim.SGD([torch.empty(0)])  # the first optimiser imports torch's compiler, which takes seconds
gc.freeze()  # or each job's collector would search, and so copy, all that these imports made
atexit.register(gc.unfreeze)  # or Triton, at exit, prints a page about the objects that it could not free
