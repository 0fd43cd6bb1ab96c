"""The names of a file's channels, and which of them the user means."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings import limits
from ballpass.trainer.recordings.formats.roles import Roles
from ballpass.trainer.recordings.formats.sensor_columns import ALL_ROWS, JOINED
from ballpass.trainer.recordings.formats.table import Column, Table
from ballpass.trainer.recordings.names import listed, squashed, words
from ballpass.trainer.recordings.units import split_heading

_AXIS = re.compile(r"(?:[agm]|acc[a-z]*|gyr[a-z]*|mag|raw|vib|axis)?([xyz])(?:acc[a-z]*|axis|out|raw)?\d*")
_OTHER_SENSORS = re.compile(
    r"[gm][xyz]|mag|mic|key|(gyr|magnet|temp|tach|rpm|speed|trigger|sound|audio|microph|current|torque|load|force"
    r"|press|batt|status|flag)\w*"
)
_OTHER_AXES = re.compile(
    r"[gmwb][xyz]|(mag|rot|ang|angle)[xyz]?|magn|m?dps|(rad|deg|°)/s|[nuμ]t|gauss"
    r"|(gyr|magnet|compass|angular|angvel|rotation|omega|orient|euler|quat)\w*"
)
_MOST_AXES = 8


@dataclass(frozen=True, eq=False)
class Offer:
    name: str
    table: Table
    place: int

    @property
    def column(self) -> Column:
        return self.table.columns[self.place]

    @property
    def is_usual(self) -> bool:
        return not self.column.on_request


def name_channels(roles: dict[Table, Roles], ignored: dict[str, str]) -> list[Offer]:
    places = [(table, place) for table in roles for place in roles[table].channels]
    places.sort(key=lambda at: at[0].columns[at[1]].on_request)
    if not places:
        held = listed(f"{name} ({reason})" for name, reason in ignored.items()) or "nothing"
        raise InputError(
            f"it has no usable recording. It holds {held}. Save the samples as a column of numbers."
        )
    if len(places) > limits.CHANNELS and not places[limits.CHANNELS][0].columns[0].on_request:
        raise InputError(
            f"it has {len(places):,} channels, past the limit of {limits.CHANNELS:,}. Save fewer in one file."
        )
    offers = []
    seen: Counter[str] = Counter()
    for number, (table, place) in enumerate(places, 1):
        column = table.columns[place]
        name = column.prefix + (column.name or f"ch{number}")
        seen[name] += 1
        offers.append(Offer(name if seen[name] == 1 else f"{name} #{seen[name]}", table, place))
    return offers


def choose(offers: list[Offer], wanted: str | None, ignored: dict[str, str]) -> Offer:
    usual = [offer for offer in offers if offer.is_usual]
    names = listed((repr(offer.name) for offer in usual), most=40)
    if len(usual) > 1 and (joined := [repr(offer.name) for offer in offers if ALL_ROWS in offer.name]):
        names += f" ({listed(joined, most=3)} if every row is from one sensor)"
    remedy = "Choose one with --channel, or in the manifest's `channel` column."
    if wanted is None:
        if len(usual) > 1:
            raise InputError(f"it has {len(usual)} channels: {names}. {remedy}")
        return offers[0]
    bare, number = split_heading(wanted)[0].removesuffix(".Data"), wanted.strip()
    for matches in _matches(offers, wanted, bare):
        if len(matches) == 1 or sum(offer.is_usual for offer in matches) == 1:
            if number.casefold() in ("x", "y", "z"):
                _check_is_vibration(matches[0], wanted)
            return matches[0]
        if matches:
            raise InputError(f"{wanted!r} could be {listed(repr(offer.name) for offer in matches)}. {remedy}")
    if len(usual) == 1 and not offers[0].column.name and not number.isdigit():
        return offers[0]
    reason = next((f" ({why})" for name, why in ignored.items() if squashed(name) == squashed(bare)), "")
    raise InputError(f"it has no channel {wanted!r}{reason}, only {names}. {remedy}")


def _matches(offers: list[Offer], wanted: str, bare: str) -> Iterator[list[Offer]]:
    """By each way to name a channel, from the most exact down. `bare` is `wanted` without its unit."""
    yield [offer for offer in offers if offer.name == wanted]
    yield [offer for offer in offers if squashed(offer.name) in (squashed(wanted), squashed(bare))]
    number = wanted.strip()
    # Each sensor of a table may have a ch1 of its own. Whoever takes them for one also counts within one.
    if number.isdigit() or not any(offer.name.endswith(f"/{number}") for offer in offers):
        is_doubtful = any(JOINED in offer.name for offer in offers)
        groups = groupby(offers, lambda offer: offer.table if is_doubtful else None)
        numbered = (pair for _, group in groups for pair in enumerate(group, 1))
        yield [offer for place, offer in numbered if number in (str(place), f"ch{place}")]
    if not number.isdigit():
        yield [offer for offer in offers if set(words(bare)) <= _words_and_axes(offer.name)]
    yield [offer for offer in offers if _is_axis(squashed(bare), offer.name, offers)]


def _check_is_vibration(offer: Offer, wanted: str) -> None:
    """A gyroscope and a magnetometer have axes too."""
    column = offer.column
    base = column.unit.base if column.unit else ""
    parts = [*words(offer.name), *words(column.name.casefold()), base.casefold()]
    unit = f" ({base})" if base else ""
    if base != "g" and any(map(_OTHER_AXES.fullmatch, parts)):
        raise InputError(
            f"{wanted!r} fits only {offer.name!r}, which does not seem to be an accelerometer's. To read it "
            f"all the same, give it in full, as in --channel {offer.name + unit!r}."
        )


def _words_and_axes(name: str) -> set[str]:
    """So that az, ACCELZ and zaxis all answer to z."""
    axes = map(_AXIS.fullmatch, words(name))
    return {*words(name), *(axis[1] for axis in axes if axis)}


def _is_axis(axis: str, name: str, offers: list[Offer]) -> bool:
    """Whether another channel's name differs from this one only in that letter, as gFx does from gFz."""
    name, names = name.casefold(), {offer.name.casefold() for offer in offers}
    places = [at for at, letter in enumerate(name) if letter == axis and axis in "xyz"]
    return any(name[:at] + other + name[at + 1 :] in names for at in places for other in set("xyz") - {axis})


def likely_axes(offers: list[Offer]) -> tuple[list[str], list[str]]:
    """Those that their units or names show to be an accelerometer's, and the others that might be."""
    units = {offer.name: offer.column.unit for offer in offers if offer.is_usual}
    bases = {name: unit and unit.base for name, unit in units.items()}
    possible = [
        name
        for name, base in bases.items()
        if base == "g"
        or (base in (None, "V", "counts") and not any(map(_OTHER_SENSORS.fullmatch, words(name))))
    ]
    names = [
        name for name in possible if bases[name] == "g" or _words_and_axes(name) & set("xyz")
    ] or possible
    return (names, [name for name in possible if name not in names]) if len(names) <= _MOST_AXES else ([], [])
