"""Transmissions beyond the yardstick's three. The last two played no part in the design."""

from types import ModuleType


def designs(simulator: ModuleType) -> dict[str, tuple[str, object]]:
    """Each with a title."""
    gears, planetary, belt = simulator.Gears, simulator.Planetary, simulator.Belt

    def design(number, stages, bearings, faults, speeds, seconds, **more):
        """`faults` is a text of label=part pairs. Five compounds pair each with a later one."""
        parts = dict(each.split("=") for each in faults.split())
        labels = list(parts)
        steps = enumerate((1, 2, 3, 1, 2))
        compounds = tuple(f"{labels[at]}+{labels[(at + step) % len(labels)]}" for at, step in steps)
        bearings = tuple(simulator.Bearing(*each) for each in bearings)
        return simulator.Design(number, stages, bearings, parts, compounds, speeds, seconds, **more)

    def teeth(stage, suffix=""):
        members = "sun", "planet", "ring"
        return "".join(f"{each[0]}{suffix}=stage{stage}.{each}.tooth " for each in members)

    return {
        "two-planet": (
            "two planetary stages",
            design(
                10,
                (planetary(17, 28, 73, 3), planetary(25, 23, 71, 4)),
                [("p1", "stage1.planet", 12, 0.17), ("in", 1, 9, 0.21)],
                teeth(1, "1") + "s2=stage2.sun.tooth r2=stage2.ring.tooth pb=p1.inner ib=in.outer",
                (1500, 1900, 2400),
                4.0,
            ),
        ),
        "even": (
            "18:36:90 teeth, and a pair on the carrier",
            design(
                11,
                (planetary(18, 36, 90, 3), gears((29, 61))),
                [("p1", "stage1.planet", 11, 0.18), ("out", 2, 13, 0.15)],
                teeth(1) + "g=stage2.driving.tooth w=stage1.wear pb=p1.outer ub=shaft1.unbalance",
                (1400, 1800, 2200),
                4.0,
                tacho=(3, 12),
            ),
        ),
        "star": (
            "a fixed carrier, and two idlers",
            design(
                12,
                (planetary(31, 26, 83, 3, fixed="carrier"), gears((53, 21, 32, 24))),
                [("p1", "stage1.planet", 10, 0.2), ("fan", 3, 9, 0.2)],
                teeth(1) + "i2=stage2.idler2.tooth w=stage2.wear pb=p1.outer fan=blades.level",
                (1200, 1500, 1800),
                3.0,
                blades={"blades": (3, 5)},
            ),
        ),
        "solar": (
            "a belt, then a fixed sun",
            design(
                13,
                (belt((110, 160), 1250), planetary(34, 19, 72, 4, input="ring", fixed="sun")),
                [("p1", "stage2.planet", 10, 0.2), ("motor", 1, 8, 0.22)],
                teeth(2) + "belt=stage1.belt mb=motor.inner pb=p1.inner mis=shaft3.misalignment",
                (1200, 1470, 1800),
                4.0,
                motor_poles=4,
            ),
        ),
        "slow-tacho": (
            "one pulse a turn of the slow output",
            design(
                14,
                (gears((19, 52)), planetary(23, 34, 91, 3)),
                [("p1", "stage2.planet", 12, 0.17), ("mid", 2, 11, 0.19)],
                teeth(2) + "g=stage1.driven.tooth w=stage1.wear pb=p1.outer mb=mid.outer",
                (1500, 2000, 2600),
                4.0,
                tacho=(3, 1),
            ),
        ),
        "turbine-free": (
            "three stages up from 55 rpm, no tachometer",
            design(
                15,
                (planetary(19, 35, 89, 3, input="carrier"), gears((67, 23)), gears((55, 27))),
                [("p1", "stage1.planet", 15, 0.14), ("gen", 4, 9, 0.2)],
                teeth(1) + "g=stage2.driven.tooth h=stage3.driven.tooth pb=p1.outer gb=gen.inner",
                (45, 55, 65),
                8.0,
            ),
        ),
        "five-planets": (
            "new: five planets, then a belt",
            design(
                16,
                (planetary(37, 23, 83, 5), belt((120, 85), 900)),
                [("p1", "stage1.planet", 12, 0.17), ("in", 1, 10, 0.19)],
                teeth(1) + "belt=stage2.belt pb=p1.outer ib=in.inner fan=blades.level",
                (1300, 1650, 2000),
                4.0,
                blades={"blades": (3, 9)},
            ),
        ),
        "branches": (
            "new: two branches, one planetary",
            design(
                17,
                (gears((25, 41, 52)), planetary(26, 31, 88, 3), gears((47, 29), source=1)),
                [("p1", "stage2.planet", 11, 0.18), ("pump", 4, 9, 0.21)],
                teeth(2) + "i=stage1.idler1.tooth g=stage3.driven.tooth pb=p1.inner b=pump.outer",
                (1250, 1550, 1850),
                4.0,
                tacho=(4, 3),
            ),
        ),
    }
