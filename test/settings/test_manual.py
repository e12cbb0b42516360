"""The manual against the product."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_page_of_parameters_is_current():
    generator = runpy.run_path(str(ROOT / "docs/generate_parameters.py"))
    assert generator["PAGE"].read_text() == generator["page"](), "run docs/generate_parameters.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_python_example_drives():
    text = (ROOT / "docs/algorithm.md").read_text()
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names := {})
    assert names["state"].speed == pytest.approx(4, abs=0.5)
    assert names["controller"].status.offset == pytest.approx(0, abs=0.2)
