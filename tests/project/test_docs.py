"""Every Python example in the manual, and in each released manual, runs. A page's examples share one namespace."""

import re

import matplotlib.pyplot as plt
import pytest

from tests.support.folders import PAGES, RELEASED_PAGES, ROOT


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


# A released page whose examples are still today's need not run twice.
DISTINCT = {tuple(examples(page)): page for page in RELEASED_PAGES + PAGES if examples(page)}


@pytest.mark.slow
@pytest.mark.usefixtures("quick_descents")
@pytest.mark.parametrize("page", DISTINCT.values(), ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for number, example in enumerate(examples(page), 1):
        exec(compile(example, f"{page.name}, example {number}", "exec"), namespace)
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
