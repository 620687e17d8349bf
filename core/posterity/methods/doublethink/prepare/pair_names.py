"""How a pair of variables is named, and how the name that a user types is read."""

import re
from collections.abc import Collection, Sequence

from posterity.cohorts.directory import DIAGNOSIS
from posterity.options import rejoined

TIMES = "*"


def pair_name(sides: Sequence[str], taken: Collection[str]) -> str:
    """Return `a*b`, or `(a)*(b)` where that could be read in another way."""
    plain = TIMES.join(sides)
    is_clear = plain.count(TIMES) == 1 and plain not in taken
    return plain if is_clear else TIMES.join(f"({side})" for side in sides)


def loosely(name: str) -> str:
    """Return a name as it is compared: in any letter case, and a code with no prefix."""
    return re.sub(r"\s*,\s*", ",", name.strip()).casefold().removeprefix(DIAGNOSIS)


def readings(name: str) -> set[tuple[str, str]]:
    """Return the two sides that a name may mean, in both orders. HLA-B*27 has a star of its own."""
    parts, found = name.split(TIMES), set()
    for cut in range(1, len(parts)):
        first, second = TIMES.join(parts[:cut]).strip(), TIMES.join(parts[cut:]).strip()
        found.add((loosely(first), loosely(second)))
        if first[:1] + first[-1:] == second[:1] + second[-1:] == "()":
            found.add((loosely(first[1:-1]), loosely(second[1:-1])))
    return found | {(second, first) for first, second in found}


def whole_names(parts: Sequence[str], known: Collection[str]) -> list[str]:
    """Return a list that was cut at its commas, with names such as `sex*weight, kg` whole."""
    listed = "\0".join(rejoined(parts, known))
    for name in sorted((name for name in known if "," in name), key=len, reverse=True):
        cut = r"\s*\0\s*".join(re.escape(piece.strip()) for piece in name.split(","))
        beside_a_star = rf"(?i)\*[\s(]*{cut}|{cut}[\s)]*\*"
        listed = re.sub(beside_a_star, lambda side: side[0].replace("\0", ", "), listed)
    return listed.split("\0") if parts else []
