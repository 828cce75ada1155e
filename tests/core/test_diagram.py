from math import nan

from sfd_core.drivetrain.components import Bearing, NamedOrder
from sfd_core.drivetrain.diagram import diagram, hertz_of, order_of, speeds_to_show
from sfd_core.drivetrain.drivetrain import Drivetrain
from sfd_core.drivetrain.stages import Belt, Gears, Planetary

MACHINE = Drivetrain(
    (Gears(20, 50, (25,)), Planetary(20, 30, 80, 4), Belt(100, 200, 1000, source=1)),
    (Bearing("pin", "stage2.planet", 4, 6),),
    (NamedOrder("whirl", 4, 0.4, 0.48), NamedOrder("hum", None, 100, 100)),
)


def test_each_thing_hangs_on_its_own_shaft():
    assert diagram(MACHINE, [1000, 1500, 3000], tacho=3, width=120) == [
        "shaft1: order 1; 1,000 to 3,000 rpm",
        "|- stage1: gears 20:25:50; mesh order 20",
        "|  |- stage1.idler1: order 0.8; 800 to 2,400 rpm",
        "|  `- shaft2: order 0.4; 400 to 1,200 rpm",
        "|     `- stage2: planetary, sun 20, 4 planets of 30, ring 80; sun in, ring fixed; "
        "mesh order 6.4",
        "|        |- stage2.planet: order 0.2133; 213.3 to 640 rpm against the carrier",
        "|        |  `- bearing pin",
        "|        `- shaft3: order 0.08; 80 to 240 rpm",
        "|           `- tachometer",
        "`- stage3: belt, pulleys 100:200, 1000 long",
        "   `- shaft4: order 0.5; 500 to 1,500 rpm",
        "      `- whirl: 0.4 to 0.48 per turn",
        "hum: 100 Hz",
    ]


def test_a_narrow_diagram_loses_no_word():
    def words(width):
        lines = diagram(MACHINE, [1000], width=width)
        assert max(map(len, lines)) <= width
        return " ".join(line.lstrip("|`- ") for line in lines).replace(";", "").split()

    assert words(40) == words(120)


def test_what_is_not_known_is_left_out():
    assert diagram(Drivetrain(), [1000], tacho=1) == []
    assert "rpm" not in "".join(diagram(MACHINE))


def test_a_band_has_two_ends_and_a_frequency_no_order():
    whirl, hum = MACHINE.of_damage("level")
    assert (order_of(whirl), hertz_of(whirl, 3000)) == ("0.2 to 0.24", "10 to 12 Hz")
    assert order_of(hum) == hertz_of(hum, 3000) == "100 Hz"


def test_many_speeds_are_shown_by_their_ends():
    assert speeds_to_show([1500, nan, 900, 1500.01]) == [900, 1500]
    assert speeds_to_show(range(1000, 1010)) == [1000, 1009]
    assert speeds_to_show([nan]) == []
