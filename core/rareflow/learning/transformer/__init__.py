"""The flow transformer, as its generator and its classifier share it."""
