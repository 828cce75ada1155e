"""When the operator's page may be green."""

import random
from types import SimpleNamespace

import pytest

from sfd_pipeline.service import stand as module
from sfd_pipeline.service.stand import RELEASE_SECONDS, Batch, Recorded, Refused, Stand

PASS, HOLD = (Recorded(1, SimpleNamespace(verdict=verdict)) for verdict in ("pass", "faults"))
REFUSED = Refused("", "the disk is full")


@pytest.fixture
def clocks(monkeypatch):
    now = SimpleNamespace(steady=0, wall=10**9)
    stopped = SimpleNamespace(monotonic=lambda: now.steady, time=lambda: now.wall)
    monkeypatch.setattr(module, "time", stopped)
    return now


def after(*outcomes, batch=None):
    stand = Stand()
    for outcome in outcomes:
        stand.end(stand.begin(batch), outcome)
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
    assert after(PASS, PASS, batch=Batch("a", 2)).shown == PASS
    held = after(HOLD, PASS, batch=Batch("a", 3))
    assert held.shown == HOLD
    held.end(held.begin(), PASS)
    assert held.shown == PASS
    stand = after(PASS, batch=Batch("a", 2))
    assert (stand.shown, stand.waiting) == (None, True)
    clocks.steady += RELEASE_SECONDS
    assert (stand.shown, stand.waiting) == (None, False)


def test_a_slow_pass_does_not_take_the_place_of_a_later_one():
    stand, later = Stand(), Recorded(2, PASS.entry)
    slow = stand.begin()
    stand.end(stand.begin(), later)
    stand.end(slow, PASS)
    assert stand.shown == later


def test_a_call_that_is_turned_away_ends_a_release_but_not_a_hold():
    released, held = after(PASS), after(HOLD)
    released.interrupt("wrong token"), held.interrupt("wrong token")
    assert (released.shown, held.shown) == (Refused("", "wrong token"), HOLD)


@pytest.mark.parametrize("seed", range(5))
def test_it_is_green_only_when_all_that_overlapped_have_passed(clocks, seed):
    rng, stand, under_way, together = random.Random(seed), Stand(), 0, []
    for _ in range(500):
        if under_way and rng.random() < 0.7:
            under_way -= 1
            together.append(rng.choice([PASS, PASS, PASS, HOLD, REFUSED]))
            stand.end(0, together[-1])
        else:
            together, under_way = together if under_way else [], under_way + 1
            stand.begin()
        assert (stand.shown == PASS) == (not under_way and all(each == PASS for each in together))
        assert (stand.shown == HOLD) == (HOLD in together)
