"""From a Sample to the pixels that a model gets."""
