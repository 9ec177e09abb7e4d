"""Every link from one page of the manual to another file, or to a heading, leads somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
LOCAL_LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)")  # ](safety.md#limits)


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_link_is_broken(page):
    broken = []
    for file, anchor in LOCAL_LINK.findall(page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors_in(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    linked = {ROOT / file for file, _ in LOCAL_LINK.findall(PAGES[0].read_text(encoding="utf-8"))}
    assert set(PAGES[1:]) - linked == set()
