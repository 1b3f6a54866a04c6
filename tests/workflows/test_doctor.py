import pytest
import torch

from rareflow import Task
from rareflow.classifiers import CLASSIFIERS
from rareflow.generators import GENERATORS
from rareflow.workflows import self_test
from rareflow.workflows.doctor import examine


def fail(message):
    def raising(*_, **__):
        raise RuntimeError(message)

    return raising


@pytest.mark.parametrize(
    ("built", "visible", "cause"),
    [
        (False, "0", "this build of torch has no CUDA"),
        (True, "-1", "hides every GPU"),
        (True, "0", "The driver is too old. This"),
    ],
)
def test_it_says_why_cuda_is_unusable(monkeypatch, built, visible, cause):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    monkeypatch.setattr(torch, "ones", fail("The driver is too old. Please visit a long address.\nMore."))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert cause in examine().facts["CUDA"]


def test_the_self_test_has_every_method_and_outlives_a_failure(tmp_path, monkeypatch):
    names, notices = set(dict(self_test._checks(tmp_path))), []
    assert {f"generator {each}" for each in GENERATORS} | {
        f"classifier {each}" for each in CLASSIFIERS
    } < names
    monkeypatch.setattr(
        self_test, "_checks", lambda _: [("first", fail("no library")), ("second", lambda: None)]
    )
    assert self_test.run_self_test(Task(on_notice=notices.append)) == ["first"]
    assert "no library" in notices[0] and notices[1].startswith("ok      second")
