"""A drivetrain as people read it: a tree of its shafts and stages, and its parts' frequencies.

It is all ASCII apart from the user's own names, so that every terminal can show it.
"""

from collections.abc import Iterable, Iterator, Sequence
from textwrap import wrap
from typing import NamedTuple

from sfd_core.drivetrain.components import ShaftName
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.parts import Part

_MOST_SPEEDS = 4
_LEAST_WIDTH = 20  # that is left for the text of a deep branch


class _Node(NamedTuple):
    text: str
    children: Sequence[_Node] = ()


def speeds_to_show(rpm: Iterable[float]) -> list[float]:
    """The distinct known ones if they are few, and else the lowest and the highest."""
    speeds = sorted({float(f"{each:.4g}") for each in rpm if each > 0})
    return speeds if len(speeds) <= _MOST_SPEEDS else [speeds[0], speeds[-1]]


def diagram(
    drivetrain: Drivetrain,
    speeds: Sequence[float] = (),
    tacho: ShaftName | None = None,
    width: int = 90,
) -> list[str]:
    """The tree's lines; none if nothing is described. `tacho` is the tachometer's shaft.

    Examples
    --------
    >>> from sfd_core.drivetrain.stages import Gears
    >>> print(*diagram(Drivetrain((Gears(20, 50),)), [1500], tacho=2), sep="\\n")
    shaft1: order 1; 1,500 rpm
    `- stage1: gears 20:50; mesh order 20
       `- shaft2: order 0.4; 600 rpm
          `- tachometer
    """

    def shaft(name: ShaftName) -> _Node:
        own = drivetrain.shafts[name]
        title = f"shaft{name}" if isinstance(name, int) else name
        rpm = f"; {_span(own.order * each for each in speeds)} rpm" if speeds else ""
        against = " against the carrier" if own.carrier else ""
        text = f"{title}: order {_span([own.order])}{rpm}{against}"
        return _Node(text, [*map(_Node, carried_by(name)), *driven_by(name)])

    def carried_by(name: ShaftName) -> Iterator[str]:
        if name == tacho:
            yield "tachometer"
        yield from (f"bearing {each.name}" for each in drivetrain.bearings if each.shaft == name)
        for each in drivetrain.orders:
            if each.shaft == name:
                yield f"{each.name}: {_span([each.low, each.high])} per turn"

    def driven_by(name: ShaftName) -> Iterator[_Node]:
        stages = zip(drivetrain.stages, drivetrain.links, strict=True)
        for number, (stage, link) in enumerate(stages, 1):
            if name == (stage.source or number):
                mesh = f"; mesh order {_span([link.mesh.order])}" if link.mesh else ""
                shafts = [*map(shaft, link.inner_shafts), shaft(number + 1)]
                yield _Node(f"stage{number}: {stage}{mesh}", shafts)

    if not (drivetrain.stages or drivetrain.bearings or drivetrain.orders):
        return []
    in_hertz = (part for part in drivetrain.of_damage("level") if part.hz)
    roots = [shaft(1), *(_Node(f"{part.component}: {order_of(part)}") for part in in_hertz)]
    return [line for root in roots for line in _lines(root, "", "", width)]


def order_of(part: Part) -> str:
    """Its order or band of orders; its frequency if that does not follow the speed."""
    return hertz_of(part, 0) if part.hz else _around(part.order, part.width)


def hertz_of(part: Part, rpm: float) -> str:
    return f"{_around(part.frequency(rpm), part.width)} Hz"


def speed_heading(rpm: float) -> str:
    return f"{_span([rpm])} rpm"


def _lines(node: _Node, first: str, below: str, width: int) -> Iterator[str]:
    room = max(width - len(below) - 2, _LEAST_WIDTH)
    clauses = node.text.split("; ") if len(node.text) > room else [node.text]
    head, *rest = (line for clause in clauses for line in wrap(clause, room))
    yield first + head
    yield from (below + ("| " if node.children else "  ") + line for line in rest)
    for number, child in enumerate(node.children, 1):
        branch, trunk = ("`- ", "   ") if number == len(node.children) else ("|- ", "|  ")
        yield from _lines(child, below + branch, below + trunk, width)


def _around(centre: float, share: float) -> str:
    return _span([centre * (1 - share), centre * (1 + share)])


def _span(values: Iterable[float]) -> str:
    """From the lowest to the highest, in four digits."""
    rounded = [float(f"{value:.4g}") for value in values]
    return " to ".join(f"{end:,g}" for end in sorted({min(rounded), max(rounded)}))
