"""The settings that a model with a machine is checked on: usual, extreme and bad ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ballpass.codegen.graph.model import Model
from ballpass.codegen.library.plan import make_plan
from ballpass.codegen.operators import machine as contract
from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.machine import MAX_BEARINGS, MAX_KNOWN_ORDERS, Bearing, Machine, Word
from ballpass.codegen.vectors.impacts import CONDITIONS, STAND_IN, first_bearing, impacts
from ballpass.codegen.vectors.synthesis import uniform
from ballpass.codegen.vectors.windows import Window, synthesised_windows

_LARGEST = 2**32 - 1
_BASELINE_BYTES = contract.SOURCES * contract.BANDS
_SLOW_STRIKES = [(order, 1.0) for order in (100, 130, 160, 230, 500, 610, 1500, 2280, 2330)]  # order and size
_SLOW_STRIKES += [(370, size) for size in (0.15, 0.2, 0.3, 0.5)]
_UNEVEN_STRIKES = [((190, 310), 2.0), ((130, 170), 12.0), ((190, 310), 12.0)]  # rates that mingle


def machine_bytes(words: Integers) -> bytes:
    """As `<name>_machine` lies in memory."""
    settings = np.delete(words[: Word.BASELINE], Word.CENTI_RPM_AT_START)
    baseline = words[Word.BASELINE :].astype(np.uint8)
    return settings.astype("<u4").tobytes() + baseline.tobytes() + bytes(-_BASELINE_BYTES % 4)


def usual_machine_windows(model: Model) -> list[Window]:
    """One for each way to use the settings, on signals that the golden vectors hold anyway."""
    if not (trained := model.graph.machine):
        return []
    sound, bearing = synthesised_windows(model), first_bearing(model)
    speed, others = sound[0].centi_rpm, [_bearing(count, 0.2) for count in (7, 13, 17)]
    stated = Machine(speed, speed, (bearing,))
    too_many = stated.words()
    too_many[Word.BEARING_COUNT] = MAX_BEARINGS + 1
    machines: dict[str, Machine | Integers] = {
        "too many bearings": too_many,
        "the speed to find": replace(trained, bearings=(bearing,)),
        "four bearings": replace(stated, bearings=(*others, bearing), mains_hz=50, known_orders=(23_000,)),
        "no bearing": replace(stated, bearings=()),
        "two alike": replace(stated, bearings=(bearing, replace(bearing, count_step=111))),
        "a baseline": replace(stated, baseline=tuple(range(100, 100 + _BASELINE_BYTES))),
    }
    return [_on(sound[at % len(sound)], *named) for at, named in enumerate(machines.items())]


def extreme_machine_windows(model: Model) -> list[Window]:
    """Each setting on its limits, one beyond them, and at the ends of its type."""
    if not model.graph.machine:
        return []
    sound = synthesised_windows(model)
    speed = sound[0].centi_rpm
    usual, windows = Machine(speed, speed, (first_bearing(model),) * MAX_BEARINGS).words(), []
    for number, (name, places, values) in enumerate(_extremes(model.graph.machine, speed)):
        words = usual.copy()
        words[list(places)] = values
        words[Word.CENTI_RPM_AT_START] = words[Word.CENTI_RPM_MAX]
        windows.append(_on(sound[number % len(sound)], f"{name} at {values}", words))
    return windows + list(_slowly_struck(model, speed))


def _slowly_struck(model: Model, speed: int) -> Iterator[Window]:
    """Impacts near the limits of their rate and size, and some that the machine explains."""
    machine = Machine(speed, speed, known_orders=(610,))
    for seed, (order, size) in enumerate(_SLOW_STRIKES):
        samples = impacts(model, "outer", replace(STAND_IN, outer=order), speed, seed, size)
        yield Window(f"synthesised: impacts at order {order / 1000}", samples, 0, machine=machine)
    for seed, (orders, size) in enumerate(_UNEVEN_STRIKES):
        trains = (
            impacts(model, "outer", replace(STAND_IN, outer=order), speed, seed, size) for order in orders
        )
        samples = np.asarray(np.sum(list(trains), axis=0) // len(orders), np.int16)
        yield Window(f"synthesised: uneven impacts of size {size}", samples, 0, machine=Machine(speed, speed))


def _extremes(trained: Machine, speed: int) -> Iterator[tuple[str, Sequence[int], int | tuple[int, int]]]:
    slowest, fastest = trained.centi_rpm_min, trained.centi_rpm_max
    speeds = [(0, 0), (1, 1), (_LARGEST, _LARGEST), (0, _LARGEST), (speed + 1, speed), (speed, speed + 1)]
    speeds += [(slowest, slowest), (fastest, fastest), (slowest - 1, speed), (speed, fastest + 1)]
    speeds += [(0, slowest - 1), (fastest + 1, _LARGEST)]
    yield from (("centi_rpm", [Word.CENTI_RPM_MIN, Word.CENTI_RPM_MAX], pair) for pair in speeds)
    yield "bearing_count", [Word.BEARING_COUNT], _LARGEST
    low, high = contract.LOWEST_ORDER, contract.HIGHEST_ORDER
    bearings = np.arange(Word.BEARINGS, Word.MAINS_HZ).reshape(MAX_BEARINGS, -1)
    orders, steps = bearings[:, :-1], bearings[:, -1].tolist()
    yield from (("all orders", orders.ravel().tolist(), value) for value in (0, 1, low, high, _LARGEST))
    for at, field in enumerate(contract.BEARING_FIELDS[:-1]):
        yield from ((f"bearings[{at}].{field}", [orders[at, at]], value) for value in (low - 1, high + 1))
    yield "all orders but the cage's", orders[:, :-1].ravel().tolist(), high
    yield from (("cage", orders[:, -1].tolist(), value) for value in (999, 1000))
    yield "outer and inner", orders[0, :2].tolist(), (low + 1, low)
    widest = contract.HIGHEST_COUNT_STEP
    yield from (("count_step", steps, value) for value in (1, widest, _LARGEST))
    yield "the last count_step", steps[-1:], widest + 1
    yield from (("mains_hz", [Word.MAINS_HZ], value) for value in (1, 49, 60, 61, _LARGEST))
    known = list(range(Word.KNOWN_ORDERS, Word.BASELINE))
    yield from (("known_orders", known, value) for value in (low, high, _LARGEST))
    yield from (
        (f"known_orders[{at}]", [place], (low - 1, high + 1)[at % 2]) for at, place in enumerate(known)
    )
    yield from (("baseline", list(range(Word.BASELINE, contract.WORDS)), value) for value in (1, 255))


def random_machine_windows(model: Model, count: int) -> list[Window]:
    """Faults of any size on any bearing, within speed ranges of every width. Some get their speed late."""
    if not (trained := model.graph.machine):
        return []
    bits, windows = np.random.PCG64(4), []
    slowest, fastest = trained.centi_rpm_min, trained.centi_rpm_max
    streams = make_plan(model.graph, "portable", "speed").streams
    for number in range(count):
        place, below, above, size, culprit, known, learned = uniform(bits, 7)
        speed = round(slowest * (fastest / slowest) ** place)
        width = (number % 4 / 3) ** 2
        bearings = [
            _bearing(int(6 + 16 * elements), 0.1 + 0.2 * ratio, estimated < 0.3)
            for elements, ratio, estimated in uniform(bits, MAX_BEARINGS, 3)
        ]
        listed = (number + number // len(CONDITIONS)) % (MAX_BEARINGS + 1)
        orders = (300 * 200 ** uniform(bits, int(known**2 * (MAX_KNOWN_ORDERS + 1)))).astype(int)
        depths = (256 * uniform(bits, _BASELINE_BYTES * int(learned < 0.3))).astype(int)
        machine = Machine(
            round(speed * (slowest / speed) ** (below * width)),
            round(speed * (fastest / speed) ** (above * width)),
            tuple(bearings[:listed]),
            (0, *contract.MAINS_HZ)[number % 3],
            tuple(orders.tolist()),
            tuple(depths.tolist()),
        )
        condition = CONDITIONS[number % len(CONDITIONS)]
        samples = impacts(
            model, condition, bearings[int(culprit * listed)], speed, number, 2 ** (3 - 7 * size)
        )
        late = speed if streams and number % 7 == 3 else 0
        windows.append(
            Window(f"synthesised: {condition} on random machine {number}", samples, late, machine=machine)
        )
    return windows


def _bearing(elements: int, ratio: float, estimated: bool = False) -> Bearing:
    """`ratio` is a rolling element's diameter over the pitch's."""
    orders = elements * (1 - ratio) / 2, elements * (1 + ratio) / 2, 1 / ratio - ratio, (1 - ratio) / 2
    outer, inner, ball, cage = (round(1000 * order) for order in orders)
    return Bearing(outer, inner, ball, cage, 1000 // elements if estimated else 0)


def _on(window: Window, name: str, machine: Machine | Integers) -> Window:
    return replace(window, name=f"{window.name}, with {name}", centi_rpm=0, machine=machine)
