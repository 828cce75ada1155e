"""When the operator's page may be green."""

import random
from types import SimpleNamespace

import pytest

from sfd_pipeline.service import stand as module
from sfd_pipeline.service.stand import RELEASE_SECONDS, Recorded, Refused, Stand

PASS, HOLD = (Recorded(1, SimpleNamespace(verdict=verdict)) for verdict in ("pass", "faults"))
REFUSED = Refused("", "the disk is full")


@pytest.fixture
def clocks(monkeypatch):
    now = SimpleNamespace(steady=0, wall=10**9)
    stopped = SimpleNamespace(monotonic=lambda: now.steady, time=lambda: now.wall)
    monkeypatch.setattr(module, "time", stopped)
    return now


def after(*outcomes, more_follow=False):
    stand = Stand()
    for outcome in outcomes:
        stand.begin()
        stand.end(outcome, more_follow)
    return stand


@pytest.mark.parametrize(
    ("steady", "wall"),
    [(RELEASE_SECONDS, RELEASE_SECONDS), (1, 40_000), (3600, 0), (1, -3600)],
    ids=["time passes", "the PC sleeps", "the clock is back where it was", "it was set back"],
)
def test_a_release_runs_out_and_a_hold_does_not(clocks, steady, wall):
    released, held = after(HOLD, PASS), after(PASS, HOLD)
    assert (released.shown, held.shown) == (PASS, HOLD)
    clocks.steady += steady
    clocks.wall += wall
    assert (released.shown, held.shown) == (None, HOLD)


def test_files_that_were_announced_and_never_came_release_nothing_and_block_nothing(clocks):
    stand = after(PASS, more_follow=True)
    assert (stand.shown, stand.waiting) == (None, True)
    clocks.steady += RELEASE_SECONDS
    assert (stand.shown, stand.waiting) == (None, False)


@pytest.mark.parametrize("seed", range(5))
def test_it_is_green_only_when_all_that_overlapped_have_passed(clocks, seed):
    rng, stand, under_way, together = random.Random(seed), Stand(), 0, []
    for _ in range(500):
        if under_way and rng.random() < 0.7:
            under_way -= 1
            together.append(rng.choice([PASS, PASS, PASS, HOLD, REFUSED]))
            stand.end(together[-1])
        else:
            together, under_way = together if under_way else [], under_way + 1
            stand.begin()
        assert (stand.shown == PASS) == (not under_way and all(each == PASS for each in together))
        assert (stand.shown == HOLD) == (HOLD in together)
