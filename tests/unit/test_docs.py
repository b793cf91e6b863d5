"""What is derived from the code or from the lock still agrees with it."""

import re

import pytest
import yaml
from studies import ROOT

from headprune.config.reference import with_table

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_list_of_families_is_the_tables():
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    assert "`modernbert`" in page
    assert with_table(page) == page, "run `make docs`"


def test_the_conda_file_has_the_locks_versions():
    pins = yaml.safe_load((ROOT / "envs/headprune.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(pins) <= set((ROOT / "envs/constraints.txt").read_text().splitlines()), "run `make lock`"
    assert {"torch", "peft", "numpy", "sympy"} <= {pin.partition("==")[0] for pin in pins}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], target
