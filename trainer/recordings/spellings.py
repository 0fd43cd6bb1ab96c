"""Values that people spell in several ways and mean as one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal

from ballpass.trainer.recordings.formats.cells import NUMBER, THOUSANDS
from ballpass.trainer.recordings.names import tidy

# Models that know bearing physics look for exactly these.
_PHYSICAL_LABELS = ("normal", "inner", "outer", "ball")


def merge_spellings(values: Iterable[str]) -> dict[str, str]:
    """Maps values that differ only in case, spacing or how a number is written to their commonest form."""
    groups: dict[str | Decimal, Counter[str]] = defaultdict(Counter)
    forms = {value: (_plain(tidy(value, "NFC")), count) for value, count in Counter(values).items()}
    for form, count in forms.values():
        is_number = re.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.\d+)?", form)
        groups[Decimal(form) if is_number else _key(form)][form] += count
    chosen: dict[str, str] = {}
    for counts in groups.values():
        chosen |= dict.fromkeys(counts, max(counts, key=lambda form: (counts[form], form)))
    return {value: chosen[form] for value, (form, _) in forms.items()}


def standard_label(label: str) -> str:
    return _key(label) if _key(label) in _PHYSICAL_LABELS else label


def _key(text: str) -> str:
    return tidy(text).casefold().replace(" ", "")


def _plain(text: str) -> str:
    """Writes "0,007" and "7.0E-3" as "0.007"."""
    if not NUMBER.fullmatch(tidy(text)) or THOUSANDS.fullmatch(text) or "\u2212" in text:
        return text
    text = tidy(text).replace(",", ".")
    return f"{Decimal(text).normalize():f}" if re.search(r"[eE][-+]\d\d?$|\..*[eE]\d$", text) else text
