import pytest

from sfd_core import SfdError
from sfd_core.data.limits import Limits
from sfd_core.data.setup import read_setup

BEARING = "[[bearings]]\nname = 'Input'\nballs = 9\nball_diameter = 7.94\npitch_diameter = 39.04\n"
OTHER = "[[bearings]]\nname = 'b'\n"
PLANETARY = "[[stages]]\nsun = 22\nplanet = 29\nring = 80\nplanets = 3\n"


@pytest.fixture
def described(tmp_path):
    def read(text):
        (tmp_path / "dataset.toml").write_text(text, encoding="utf-8")
        return read_setup(tmp_path)

    return read


def test_a_6205_has_the_orders_of_its_catalogue(described):
    parts = described(BEARING).drivetrain.parts
    orders = [parts[f"Input.{damage}"].order for damage in ("outer", "inner", "ball", "cage")]
    assert orders == pytest.approx([3.5848, 5.4152, 4.7135, 0.39828], rel=1e-3)


def test_orders_follow_the_shafts(described):
    text = "gear_pairs = [[32, 96], [48, 80]]\n[[bearings]]\nname = 'out'\nshaft = 3\n"
    parts = described(text + "bpfo = 3\nbpfi = 5").drivetrain.parts
    expected = {"out.outer": 0.6, "stage2.wear": 16, "shaft2.misalignment": 2 / 3}
    assert {name: parts[name].order for name in expected} == pytest.approx(expected)
    assert "out.ball" not in parts


def orders(setup, *names):
    return [setup.drivetrain.parts[name].order for name in names]


@pytest.mark.parametrize(
    ("members", "output", "mesh"),
    [  # the textbook's ratios, for a ring of 80 teeth and a sun of 22
        (("sun", "ring"), 22 / 102, 80 * 22 / 102),
        (("carrier", "ring"), 102 / 22, 80),
        (("sun", "carrier"), 22 / 80, 22),
        (("ring", "carrier"), 80 / 22, 80),
        (("ring", "sun"), 80 / 102, 22 * 80 / 102),
        (("carrier", "sun"), 102 / 80, 22),
    ],
)
def test_a_planetary_stage_with_any_member_fixed(described, members, output, mesh):
    setup = described(PLANETARY + "input = '{}'\nfixed = '{}'".format(*members))
    teeth = [f"stage1.{gear}.tooth" for gear in ("sun", "planet", "ring")]
    assert orders(setup, "shaft2.unbalance", "stage1.wear", *teeth) == pytest.approx(
        [output, mesh, 3 * mesh / 22, mesh / 29, 3 * mesh / 80]
    )
    assert [setup.drivetrain.parts[name].teeth for name in teeth] == [22, 29, 80]


def test_a_mesh_has_lines_only_where_the_planets_add_up(described):
    (mesh,) = described(PLANETARY).drivetrain.meshes
    assert mesh.lines(3)[0] / mesh.carrier == pytest.approx([81, 159, 240])


def test_a_planet_bearing_turns_its_outer_ring(described):
    setup = described(PLANETARY + OTHER + "shaft = 'Stage1.Planet'\nbpfo = 4\nbpfi = 6")
    parts, spin = setup.drivetrain.parts, 80 * 22 / 102 / 29
    assert orders(setup, "b.outer", "b.cage") == pytest.approx([4 * spin, 0.6 * spin])
    swell = [parts[name].modulation for name in ("b.outer", "b.inner")]
    assert swell == pytest.approx([spin, 22 / 102])


def test_idlers_branches_belts_and_named_orders(described):
    setup = described(
        "stages = [{gears = [27, 38, 59]}, {gears = [43, 19], from = 1},"
        " {pulleys = [90, 140], length = 1030, from = 2}]\n"
        "orders = [{name = 'vanes', shaft = 3, order = 7}, {name = 'whirl', order = [0.38, 0.48]},"
        " {name = 'motor', hz = 100}]\n"
        "[limits]\nVanes = {alarm = 0.2}\nstage2.mesh = {alarm = 0.5, channel = 1}"
    )
    expected = {
        "stage1.idler1.tooth": 27 / 38,
        "shaft2.unbalance": 27 / 59,
        "stage2.wear": 43,
        "shaft4.unbalance": 27 / 59 * 90 / 140,
        "stage3.belt": 27 / 59 * 3.14159265 * 90 / 1030,
        "vanes.level": 7 * 43 / 19,
        "whirl.level": 0.43,
    }
    assert orders(setup, *expected) == pytest.approx([*expected.values()])
    assert setup.drivetrain.parts["motor.level"].frequency(1480) == 100
    assert [*setup.limits.by_name()] == ["Vanes", "stage2.mesh"]
    assert Limits.of(setup.limits.table()) == setup.limits


def test_gear_pairs_is_the_short_form_of_stages(described):
    short = described("gear_pairs = [[32, 96], [48, 80]]").drivetrain
    assert described("stages = [{gears = [32, 96]}, {gears = [48, 80]}]").drivetrain == short


@pytest.mark.parametrize(("key", "part"), [("bpfo", "outer"), ("bpfi", "inner"), ("bsf", "ball")])
def test_one_fault_order_is_enough_for_a_bearing(described, key, part):
    parts = described(f"{OTHER}{key} = 3.6").drivetrain.parts
    assert [name for name in parts if name.startswith("b.")] == [f"b.{part}"]


def test_faults_are_spelt_as_the_sheet_spells_them(described):
    setup = described(BEARING + "[faults]\n'Outer Race' = 'input.OUTER'")
    assert setup.fault_parts() == {"outer race": "Input.outer"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BEARING + "shaft = 2", "bearing 'Input' is on `shaft` 2, but there is only 1"),
        (BEARING * 2, "two bearings are named"),
        (BEARING.replace("39.04", "1.537"), "give both in one unit"),
        (BEARING.replace("balls = 9", ""), "bearing 'Input': it needs `balls`"),
        (BEARING + "bals = 9", "bearing 'Input': `bals` is no key"),
        ("[[bearings]]\nname = 'a'\nbpfo = 5.4\nbpfi = 3.6", "`bpfo` is the smaller"),
        ("[faults]\nchip = 'stage1.driving.tooth'", "no part 'stage1.driving.tooth', only shaft1"),
        ("[faults]\nok = 'shaft1.unbalance'", "not the name of one fault"),
        (
            BEARING + OTHER + "balls = 8.5",
            "^dataset.toml: bearing 'b': `balls` is 8.5, but must be",
        ),
        ("[[bearings]]\nbpfo = 3.6", "bearing 1: `name` is missing"),
        (PLANETARY + BEARING + "shaft = 'stage2.planet'", "only 1, 2, 'stage1.planet'"),
        (PLANETARY.replace("80", "60"), "stage 1: `ring` is 60, but .* need about 80"),
        (PLANETARY + "input = 'ring'", "the ring cannot be both"),
        (PLANETARY + "fixed = 'planet'", "`fixed` is 'planet', but must be sun, carrier or ring"),
        (PLANETARY + "gears = [1, 2]", "stage 1: it needs either `gears`"),
        (PLANETARY + "from = 2", "stage 1 is driven `from` shaft 2"),
        ("gear_pairs = [[11, 41]]\n" + PLANETARY, "give only one"),
        ("[[stages]]\ngears = [27]", "stage 1: `gears` is .27., but must be the teeth"),
        ("[[stages]]\npulleys = [90, 140]\nlength = 1.03", "give both in one unit"),
        ("[[orders]]\nname = 'a'\norder = 7\nhz = 100", "order 'a': it needs either"),
        ("[[orders]]\nname = 'Peak'\norder = 7", "an order cannot be named 'peak'"),
        ("[tacho]\nchannel = 3\nshaft = 2", "the tachometer is on `shaft` 2"),
        (PLANETARY + "[limits]\nvanes = {alarm = 1}", "`vanes` is no key .*stage1.mesh"),
        ("[limits]\nrms = {alarm = 'high'}", r"\[limits\] rms: `alarm` is 'high'"),
        ("[limits]\nrms = 3", "rms: it is 3, but must be a table"),
        (PLANETARY + "[[orders]]\nname = 'stage1.mesh'\norder = 7", "named like a mesh"),
        ("[limits]\nrms = {warning = 2, alarm = 1}", "above its alarm"),
    ],
)
def test_a_machine_that_cannot_be_is_refused(described, text, message):
    with pytest.raises(SfdError, match=message):
        described(text)
