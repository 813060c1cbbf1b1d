"""The manual's pages and their sections, and searching them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..theme import RESOURCES

DOCS = RESOURCES.parent / "docs"  # a wheel has both in `fcm_seg`, as a checkout has both at its top
FRONT_PAGE = DOCS / "index.md"
_BRITISH = {"color": "colour", "colors": "colours", "gray": "grey", "center": "centre", "centers": "centres"}
_LINK = re.compile(r"!?\[([^\]]*)\]\([^)]*\)")
_HEADING_OR_CODE = re.compile(r"^```.*?^```|^#+ ([^\n]+)", re.MULTILINE | re.DOTALL)


class Section(NamedTuple):
    page: Path
    title: str  # of the page
    heading: str
    text: str


def anchor(heading: str) -> str:
    """What follows # in a link to this heading, by GitHub's rule."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def pages() -> list[Path]:
    """In the order in which the front page links to them, and then any that it leaves out."""
    linked = (DOCS / name for name in re.findall(r"\]\(([^)#]+\.md)", FRONT_PAGE.read_text("utf-8")))
    return list(dict.fromkeys([FRONT_PAGE, *linked, *sorted(DOCS.rglob("*.md"))]))


def sections(page: Path) -> Iterator[Section]:
    text = _LINK.sub(r"\1", page.read_text("utf-8"))
    found = [each for each in _HEADING_OR_CODE.finditer(text) if each[1]]
    headings = [each[1].replace("`", "") for each in found]
    ends = [*(each.start() for each in found[1:]), len(text)]
    for heading, start, end in zip(headings, found, ends, strict=True):
        yield Section(page, headings[0], heading, text[start.end() : end])


def search(among: Sequence[Section], words: Sequence[str]) -> list[Section]:
    """The sections that hold all these words, or longer ones that start so. The likeliest come first."""
    words = [_BRITISH.get(word.lower(), word) for word in words]
    patterns = [re.compile(r"(?<![^\W_])" + re.escape(word), re.IGNORECASE) for word in words]
    phrase = " ".join(words).lower()

    def score(section: Section) -> tuple[int, bool, int]:
        in_heading = sum(bool(each.search(section.heading)) for each in patterns)
        fewest = min(
            len(each.findall(f"{section.title} {section.heading} {section.text}")) for each in patterns
        )
        return in_heading, phrase in " ".join(section.text.lower().split()), fewest

    scores = {section: score(section) for section in among}
    return sorted((each for each in among if scores[each][-1]), key=scores.__getitem__, reverse=True)
