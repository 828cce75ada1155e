import pytest

from sfd_core import SfdError
from sfd_core.data.setup import read_setup

BEARING = "[[bearings]]\nname = 'Input'\nballs = 9\nball_diameter = 7.94\npitch_diameter = 39.04\n"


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


def test_faults_are_spelt_as_the_sheet_spells_them(described):
    setup = described(BEARING + "[faults]\n'Outer Race' = 'input.OUTER'")
    assert setup.fault_parts() == {"outer race": "Input.outer"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BEARING + "shaft = 2", "on shaft 2, but gear_pairs describes only 1"),
        (BEARING * 2, "two bearings are named"),
        (BEARING.replace("39.04", "1.537"), "give both in one unit"),
        (BEARING.replace("balls = 9", ""), "needs balls"),
        (BEARING + "bals = 9", "`bearings` is"),
        ("[[bearings]]\nname = 'a'\nbpfo = 5.4\nbpfi = 3.6", "bpfo is the smaller"),
        ("[faults]\nchip = 'stage1.driving.tooth'", "no part 'stage1.driving.tooth', only shaft1"),
        ("[faults]\nok = 'shaft1.unbalance'", "not the name of one fault"),
        ("[limits]\nrms = {warning = 2, alarm = 1}", "above its alarm"),
    ],
)
def test_a_machine_that_cannot_be_is_refused(described, text, message):
    with pytest.raises(SfdError, match=message):
        described(text)
