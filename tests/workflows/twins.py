import numpy as np

import rareflow
from tests.building import uploads, write_class


def twin_project(project, captures, tmp_path, part):
    """A project like this one, with the same split, in which the captures of one part hold other sessions."""
    split = rareflow.plan_generation(project).split
    changed = {s.capture for s, _ in rareflow.sessions(project) if split.parts[s.id] == part}
    for name, count, sessions in (("common", 12, 4), ("rare", 10, 2)):
        folder = write_class(tmp_path / "other" / name, count, lambda rng: [444, *uploads(rng) * 3], sessions)
        for path in (captures / name).iterdir():
            if str(path) not in changed:
                (folder / path.name).write_bytes(path.read_bytes())
    rareflow.import_captures(tmp_path / "twin", tmp_path / "other")
    assert np.array_equal(rareflow.plan_generation(tmp_path / "twin").split.parts, split.parts)
    return tmp_path / "twin"
