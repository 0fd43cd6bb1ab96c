"""A user's own table of bearings, with their orders or their geometry."""

import logging
import math
import re
from dataclasses import dataclass
from pathlib import Path

from ballpass.codegen.errors import InputError
from ballpass.trainer.bearings.designations import Designation, read_designation, spelling
from ballpass.trainer.bearings.orders import Orders
from ballpass.trainer.recordings.datasets.manifest_sheet import SheetKind, read_sheet
from ballpass.trainer.recordings.failures import errors_about
from ballpass.trainer.recordings.formats.cells import NUMBER
from ballpass.trainer.recordings.names import column_key, listed, quoted, squashed, tidy

_log = logging.getLogger(__name__)

_ELEMENT = "(?:ball|roller|(?:rolling)?element)"
_OF_ORDERS = "(?:orders?|x|xrpm|multiplier|factor|freq|frequency|hz|cpm)*"
_OF_SIZES = "(?:in)?(?:mm|inch|inches)?"
_SPELLINGS = {
    "name": "(?:bearing)?(?:name|designation|model|number)|bearing(?:id|no)?|part(?:number|no)?",
    "maker": "maker?|manufacturer|mfr|mfg|brand",
    "outer": f"(?:bpfo|bpor|outer(?:race|ring)?){_OF_ORDERS}",
    "inner": f"(?:bpfi|bpir|inner(?:race|ring)?){_OF_ORDERS}",
    "ball_mm": f"(?:{_ELEMENT}(?:d|dia|diameter|size|mm|in|inch)|bd|dw){_OF_SIZES}",
    "ball": f"(?:ball|2x?bsf|bsf(?:x2|2x?)|bdf|(?:ball|roller)defect|rollingelement){_OF_ORDERS}",
    "bsf": f"(?:bsf|(?:ball|roller)spin){_OF_ORDERS}",
    "cage": f"(?:ftf|cage|fundamentaltrain){_OF_ORDERS}",
    "balls": f"(?:n|no|num|number)?(?:of)?{_ELEMENT}s|{_ELEMENT}count|count|z|nb?",
    "pitch_mm": f"(?:pitch(?:circle)?(?:d|dia|diameter)?|pd|pcd|dpw|dm){_OF_SIZES}",
    "angle": "(?:(?:contact)?angle(?:ofcontact)?|alpha|phi|\u03b1|\u03c6)(?:deg|degrees)?",
}
_FIGURES = tuple(key for key in _SPELLINGS if key not in ("name", "maker"))
_INCHES = re.compile(r'(?i)(?<![a-z])in(?:ch|ches)?\W*$|"')
_MM_PER_INCH = 25.4
_FEWEST_ELEMENTS = 3
# The spin over twice the spin as the races' orders give it. An unstated contact angle of up to 45 degrees
# lowers this from 0.5 to 0.35, and twice the spin from 1 to 0.71, so the two stay apart.
_SPIN = (0.3, 0.6)


def _key(heading: str) -> str:
    """Of "Ball (BSF)" the whole is tried, and then the brackets."""
    for text in (heading, *re.findall(r"\((\w{3,})\)", heading)):
        for key, spellings in _SPELLINGS.items():
            if re.fullmatch(spellings, squashed(text)):
                return key
    return column_key(heading)


_CATALOGUE = SheetKind("catalogue", _key, "name", _SPELLINGS, "name,BPFO,BPFI,BSF,FTF")


@dataclass(frozen=True)
class _Entry:
    name: str
    line: int
    designation: Designation | None
    orders: Orders


def find_in(path: Path, name: str) -> Orders | None:
    """The row with that very name, or else the nearest one with its number."""
    with errors_about(path):
        entries = _read(path)
        found = [entry for entry in entries if spelling(entry.name) == spelling(name)]
        if not found and (wanted := read_designation(name)):
            ranked = [(rank, entry) for entry in entries if (rank := _nearness(wanted, entry.designation))]
            best = max((rank for rank, _ in ranked), default=None)
            found = [entry for rank, entry in ranked if rank == best]
        if len({entry.orders for entry in found}) > 1:
            rows = listed(f"{entry.name} on line {entry.line}" for entry in found)
            raise InputError(
                f"{name!r} fits rows with different orders: {rows}. Give a name that only one of them has."
            )
    return found[0].orders if found else None


def _nearness(wanted: Designation, row: Designation | None) -> tuple[bool, int] | None:
    if row is None or row.number != wanted.number:
        return None
    for asked, has in ((wanted.maker, row.maker), (wanted.angle_deg, row.angle_deg)):
        if asked and has and asked != has:
            return None
    return row.maker == wanted.maker, len(row.suffix) if wanted.suffix.startswith(row.suffix) else -1


def _read(path: Path) -> list[_Entry]:
    sheet = read_sheet(path, _CATALOGUE)
    entries = []
    for line, cells in sheet.rows.items():
        with errors_about(f"line {line}"):
            filled = [key for key in _FIGURES if cells.get(key, "").strip("-").upper() not in ("", "N/A")]
            if not filled:
                _log.warning(f"{path}: line {line} has no orders or geometry, and is left out.")
                continue
            if not cells["name"]:
                raise InputError("it has no name. Give the bearing's number.")
            name = tidy(f"{cells.get('maker', '')} {cells['name']}")
            designation = read_designation(name)
            figures = {key: _number(cells[key], sheet.headings[key]) for key in filled}
            figures.setdefault("angle", (designation and designation.angle_deg) or 0)
            orders = _orders(figures, f"{name}, {path.name} line {line}")
        entries.append(_Entry(name, line, designation, orders))
        if cells.get("maker"):
            # The name alone finds the row too. A maker that is not known would pass for part of the number.
            alone = None if designation and designation.maker else read_designation(cells["name"])
            entries.append(_Entry(cells["name"], line, alone, orders))
    if not entries:
        raise InputError(
            f"it lists no bearings with figures; its columns are {listed(sheet.headings.values())}. "
            "Give name,BPFO,BPFI,BSF,FTF or name,balls,ball_mm,pitch_mm,angle, and a row for each."
        )
    return entries


def _number(cell: str, heading: str) -> float:
    """A comma always marks decimals, since no order or ball is in the thousands."""
    match = re.fullmatch(rf'({NUMBER.pattern}) ?(mm|in|inch|"|°|deg|x|X)?', tidy(cell))
    if not match:
        raise InputError(f"{heading} is {quoted(cell)}, which is not a number. Correct it.")
    factor = _MM_PER_INCH if _INCHES.search(match[2] or heading) else 1
    return float(match[1].replace(",", ".").replace("\u2212", "-")) * factor


def _orders(figures: dict[str, float], source: str) -> Orders:
    if {"outer", "inner"} <= set(figures):
        return _from_races(figures, source)
    if "ball" in figures:  # with no races' orders beside it, it is a diameter
        figures.setdefault("ball_mm", figures["ball"])
    if {"balls", "ball_mm", "pitch_mm"} <= set(figures):
        balls, ball_mm, pitch_mm, angle = (figures[key] for key in ("balls", "ball_mm", "pitch_mm", "angle"))
        return Orders.from_geometry(balls, ball_mm, pitch_mm, angle, f"{source}, at {angle:g} degrees")
    raise InputError("it has too few figures. Give BPFO and BPFI, or balls, ball_mm and pitch_mm.")


def _from_races(figures: dict[str, float], source: str) -> Orders:
    outer, inner = figures["outer"], figures["inner"]
    if not 0 < outer <= inner:
        raise InputError(f"BPFO is {outer:g} and BPFI {inner:g}. Give both above 0, with BPFO the lower.")
    count, ratio = outer + inner, (inner - outer) / (inner + outer)
    cage = figures.get("cage", outer / count)
    # Rolling elements that do not fit on their pitch circle show frequencies where no cage's figure does.
    if count < _FEWEST_ELEMENTS or cage >= 1 or ("cage" not in figures and count * ratio > math.pi):
        raise InputError(
            f"BPFO {outer:g} and BPFI {inner:g} are not orders. Give multiples of shaft speed: "
            "divide a frequency in Hz by rpm / 60."
        )
    twice_spin = ratio and (1 - ratio**2) / ratio * math.cos(math.radians(figures["angle"]))
    if "ball" in figures:
        if figures["ball"] < _SPIN[1] * twice_spin:
            _log.warning(
                f"{source}: the ball's order is read as 2xBSF, but its value looks like BSF, the spin "
                "frequency. If it is, name its column BSF."
            )
        return Orders(outer, inner, figures["ball"], cage, source)
    if not ratio:
        raise InputError(
            "BPFO equals BPFI, so BSF cannot be worked out from them. Give twice the ball spin frequency in "
            "a column named 2xBSF."
        )
    if "bsf" not in figures:
        return Orders(
            outer, inner, twice_spin, cage, f"{source}; the ball's order is computed from BPFO and BPFI"
        )
    # Makers print either the spin or twice it as BSF.
    bsf = figures["bsf"]
    if bsf < _SPIN[0] * twice_spin:
        raise InputError(
            f"BSF is {bsf:g}, but BPFO and BPFI imply about {twice_spin / 2:.3g}. Correct it, or give twice "
            "the ball spin frequency in a column named 2xBSF."
        )
    if bsf < _SPIN[1] * twice_spin:
        return Orders(outer, inner, 2 * bsf, cage, f"{source}; its BSF is the spin")
    return Orders(outer, inner, bsf, cage, f"{source}; its BSF is twice the spin")
