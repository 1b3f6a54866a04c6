"""A package, so that the `tests` which torch-fidelity installs cannot take its place."""
