# @package _global_
model:
  inputs: pixels
