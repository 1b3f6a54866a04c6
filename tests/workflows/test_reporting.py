import hashlib
import shlex
from html.parser import HTMLParser

import numpy as np
import pytest

import rareflow
from rareflow import RareflowError, cli
from rareflow.workflows.browsing import predicted_as, synthetic_sessions
from tests.conftest import QUICK

HOSTILE = "<script>alert('$x')</script>"


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), {}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.setdefault(self.tags[-1] if self.tags else "", []).append(data)


def test_the_report_stands_alone_and_its_commands_repeat_it(project, captures, tmp_path, monkeypatch):
    rareflow.import_captures(again := tmp_path / "elsewhere" / "project", captures)
    for each in (project, again):
        rareflow.apply_labels(each, rareflow.rename_label(each, "rare", HOSTILE))
    rareflow.generate(project, classes=[HOSTILE], seed=3, purpose="realism", settings=QUICK)
    rareflow.sample(project, per_class=9)
    result = rareflow.evaluate(project, settings={"trees": 7})
    sweep = rareflow.experiment(
        project, "robustness", settings={"classifiers": "knn", "harden": "", "generate": False}
    )
    rareflow.report(project, tmp_path / "out.html")

    page = Parsed(tmp_path / "out.html")
    assert not {"script", "link", "img"} & set(page.tags) and not {"src", "href"} & page.attributes
    assert (
        page.tags.count("svg") == 5
        and HOSTILE in page.texts["td"]
        and result.verdict.sentence in page.texts["p"]
    )
    assert hashlib.sha256((captures / "rare" / "00.pcap").read_bytes()).hexdigest() in page.texts["td"]
    monkeypatch.chdir(again.parent)
    for line in page.texts["pre"][0].splitlines():
        cli.app(shlex.split(line)[1:], standalone_mode=False)
    repeated = rareflow.overview(again)
    assert (repeated.evaluation, repeated.reports["robustness"]) == (result, sweep)
    ours, theirs = (synthetic_sessions(each, 2, 99).steps.values for each in (project, again))
    assert ours.tobytes() == theirs.tobytes()


def test_a_report_needs_something_to_report(generated, tmp_path):
    with pytest.raises(RareflowError, match="nothing to report"):
        rareflow.report(generated, tmp_path / "out.html")
    with pytest.raises(RareflowError, match=r"end the name in \.html"):
        rareflow.report(generated, generated / "project.sqlite")


def test_each_cell_of_a_matrix_has_its_test_sessions(project):
    rareflow.apply_labels(project, rareflow.label_sessions(project, range(48, 68, 2), "common"))
    rareflow.generate(project, method="markov")
    result, labels = (
        rareflow.evaluate(project, settings={"trees": 9}),
        rareflow.overview(project).table.labels,
    )
    for arm, scores in result.scores.items():
        for (true, predicted), count in np.ndenumerate(scores.confusion):
            assert labels[predicted_as(project, 1, arm, true, predicted)].tolist() == [true] * count
    assert predicted_as(project, 1, "real+generated", 0, 1).min() >= 48  # only the mislabelled ones look rare
