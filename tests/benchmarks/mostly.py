"""The peer, for a Python that has mostlyai-engine: `python mostly.py IN.npz OUT.npz`.

It gets the settings that suit it best here: lengths and types as categories, and no value protection.
"""

import sys
import tempfile

import numpy as np
import pandas as pd
from mostlyai import engine

given = np.load(sys.argv[1])
sessions = pd.DataFrame({"id": np.arange(len(given["labels"])), "label": given["labels"].astype(str)})
steps = pd.DataFrame(
    {
        "id": np.repeat(sessions["id"].to_numpy(), given["counts"]),
        "length": given["length"].astype(str),
        "type": given["type"].astype(str),
        "gap": given["gap"].astype(float).round(6),
    }
)
wanted = pd.DataFrame({"id": np.arange(len(given["wanted"])), "label": given["wanted"].astype(str)})
with tempfile.TemporaryDirectory() as folder:
    engine.set_random_state(int(given["seed"]))
    engine.split(
        tgt_data=steps,
        ctx_data=sessions,
        ctx_primary_key="id",
        tgt_context_key="id",
        tgt_encoding_types={
            "length": "TABULAR_CATEGORICAL",
            "type": "TABULAR_CATEGORICAL",
            "gap": "TABULAR_NUMERIC_AUTO",
        },
        workspace_dir=folder,
    )
    engine.analyze(value_protection=False, workspace_dir=folder)
    engine.encode(workspace_dir=folder)
    engine.train(workspace_dir=folder)
    engine.generate(ctx_data=wanted, workspace_dir=folder)
    made = pd.read_parquet(f"{folder}/SyntheticData")
made = made.apply(pd.to_numeric, errors="coerce").dropna().sort_values("id", kind="stable")
ids, counts = np.unique(made["id"].astype(int), return_counts=True)
columns = {name: made[name].to_numpy() for name in ("length", "type", "gap")}
np.savez(sys.argv[2], labels=given["wanted"][ids], counts=counts, header=np.full(len(made), 5), **columns)
