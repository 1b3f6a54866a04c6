"""Masked discrete diffusion over the steps of a session."""
