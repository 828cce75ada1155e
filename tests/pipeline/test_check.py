import pytest

DRAWING = """
[[orders]]
name = "vanes\\nerror   x"
shaft = 2
order = [6, 8]

[[orders]]
name = "hum"
hz = 100
"""


@pytest.fixture
def described(new_rig, tmp_path):
    rig = new_rig(tmp_path, units=1)
    return rig, lambda text: (rig.folder / "dataset.toml").write_text(text, encoding="utf-8")


def test_check_shows_the_machine_and_each_parts_frequency(described):
    rig, describe = described
    describe(f"rpm = 1200\ngear_pairs = [[20, 50]]\n{DRAWING}")
    out = rig.sfd("check", rig.folder).out
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert "machine shaft1: order 1; 1,200 rpm" in lines
    assert {"stage1.wear 20 400 Hz", "hum.level 100 Hz 100 Hz"} <= set(lines)
    assert r"vanes\nerror x.level 2.4 to 3.2 48 to 64 Hz" in lines

    (answer,) = rig.sfd("check", rig.folder, "--json").rows
    machine = answer["machine"]
    assert machine["rpm"] == [1200] and machine["shafts"][1] == {"shaft": 2, "order": 0.4}
    assert machine["parts"][-1] == {
        **{"part": "hum.level", "order": None, "hz": 100},
        **{"width": 0, "frequencies": [100]},
    }


def test_without_a_speed_it_gives_orders_alone(described):
    rig, describe = described
    describe("gear_pairs = [[20, 50]]")
    lines = rig.sfd("check", rig.folder).out.splitlines()
    assert ["stage1.wear", "20"] in [line.split() for line in lines]


@pytest.mark.parametrize("text", ["rpm = 1200", "[[stages]]\ngears = [20]"])
def test_without_a_usable_drawing_it_shows_no_machine(described, text):
    rig, describe = described
    describe(text)
    out = rig.sfd("check", rig.folder).out
    assert "shaft1" not in out and ("`gears`" in out) == ("gears" in text)
    assert "machine" not in rig.sfd("check", rig.folder, "--json").rows[0]
