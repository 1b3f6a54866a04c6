"""Gaussian diffusion of a table's rows, with a model for each class."""
