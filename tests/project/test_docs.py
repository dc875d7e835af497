"""The examples in the docs and docstrings run, and print what they show."""

import doctest
import importlib
import re

import pytest

from tests.support.processes import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCE = ROOT / "src"
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize("page", [page for page in PAGES if "```pycon" in page.read_text()], ids=lambda page: page.name)
def test_the_examples_on_a_page(page):
    text = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text(), re.DOTALL))
    test = doctest.DocTestParser().get_doctest(text, {"__name__": "__main__"}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(test).failed == 0


def test_the_examples_in_docstrings():
    paths = [path.relative_to(SOURCE) for path in SOURCE.rglob("*.py") if ">>> " in path.read_text()]
    modules = [
        importlib.import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__")) for path in paths
    ]
    assert modules
    assert [doctest.testmod(module, optionflags=FLAGS).failed for module in modules] == [0] * len(modules)


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
