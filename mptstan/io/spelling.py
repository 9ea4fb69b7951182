"""Names and labels that differ only in how they were typed, and what common ones stand for."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_SPREADSHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
MISSING = frozenset(["", "na", "n/a", "nan", "null", ".", "-", "?", *_SPREADSHEET_ERRORS])
"""In lower case."""
PLACEHOLDER = re.compile(r"(v|x|var|col|column|spalte|\.\.\.)[ _.]?([0-9]{1,9})", re.IGNORECASE)
"""What programs call a column that has no name."""

_PERSON = re.compile(
    r"id|pid|vpn?|(participant|subject|subj|person|vp)([_.]?(id|nr|no|number|code))?"
)
_BETWEEN_WORDS = re.compile(r"\b[\s_-]+\b")
_IDLE_ENDING = re.compile(r"(?<=\w)\.$|(?<=\d)\.0+$")


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """Ignore letter case, full-width forms, and what stands between words."""
    return _BETWEEN_WORDS.sub("_", unicodedata.normalize("NFKC", name).casefold().strip())


def twins(labels: Iterable[str]) -> list[tuple[str, str]]:
    """Pair each of these distinct labels with an earlier one that a reader would take it for."""
    seen: dict[str, str] = {}
    first = ((seen.setdefault(_IDLE_ENDING.sub("", folded(x)), x), x) for x in labels)
    return [(earlier, label) for earlier, label in first if earlier != label]


def names_people(column: str) -> bool:
    """Whether a column has a name such as "id" or "Subject Nr"."""
    return bool(_PERSON.fullmatch(folded(column)))


def as_in_r(name: str) -> str:
    """Return what R's `read.csv` makes of a column's name: X1 of 1, and NA. of NA."""
    if name == "NA":
        return "NA."
    return re.sub(r"[^\w.]", ".", name if name[:1].isalpha() else f"X{name}")
