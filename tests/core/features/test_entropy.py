import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.special import logsumexp

from sfd_core import SfdError, fuzzy_entropy
from sfd_core.features.entropy.pairs import sum_all_pairs
from sfd_core.features.entropy.transform import sum_threes, sum_twos


def centred_windows(x, length, count):
    windows = np.stack([x[i : i + count] for i in range(length)], axis=1)
    return windows - windows.mean(axis=1, keepdims=True)


def by_definition(x, m=2, r=0.2, n=2):
    shorter, longer = (
        logsumexp(-((pdist(centred_windows(x, k, len(x) - m), "chebyshev") / (r * x.std())) ** n))
        for k in (m, m + 1)
    )
    return shorter - longer


SIGNALS = {
    "noise": lambda rng, n: rng.normal(size=n),
    "walk": lambda rng, n: rng.normal(size=n).cumsum(),
    "tone": lambda rng, n: np.sin(np.pi / 4 * np.arange(n)),
    "ramp": lambda rng, n: 0.1 * np.arange(n),
    "two levels": lambda rng, n: rng.integers(2, size=n).astype(float),
    "quantised": lambda rng, n: 0.1 * np.round(3 * rng.normal(size=n)),
    "clipped": lambda rng, n: rng.normal(size=n).clip(-0.5, 0.5),
    "spiky": lambda rng, n: rng.normal(size=n) + 50.0 * (rng.random(n) < 0.01),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "one outlier": lambda rng, n: rng.normal(size=n) + 1e6 * (np.arange(n) == 0),
    "lone impulse": lambda rng, n: 1.0 * (np.arange(n) == n // 2),
}


def test_reference_value():
    i = np.arange(300)
    entropy = fuzzy_entropy(np.sin(0.37 * i) + 0.5 * np.sin(0.011 * i**2))
    assert isinstance(entropy, float)
    assert entropy == pytest.approx(1.5426037790, abs=1e-6)


@pytest.mark.parametrize("length", [5, 18, 19, 64, 300, 1026, 1301, 1302, 2050])
@pytest.mark.parametrize("kind", SIGNALS)
def test_matches_the_definition(kind, length):
    x = SIGNALS[kind](np.random.default_rng(length), length)
    assert fuzzy_entropy(x) == pytest.approx(by_definition(x), abs=1e-5)


@pytest.mark.parametrize(
    ("m", "r", "n"),
    [(1, 0.2, 2), (3, 0.2, 2), (2, 0.02, 2), (2, 1e-4, 2), (2, 3, 2), (2, 0.2, 1), (2, 0.3, 2.5)],
)
@pytest.mark.parametrize("kind", ["noise", "quantised", "spiky"])
@pytest.mark.parametrize("length", [30, 1400])
def test_other_parameters_match_the_definition(kind, length, m, r, n):
    x = SIGNALS[kind](np.random.default_rng(1), length)
    assert fuzzy_entropy(x, m, r, n) == pytest.approx(by_definition(x, m, r, n), abs=1e-5)


@pytest.mark.parametrize("kind", SIGNALS)
def test_the_transforms_agree_with_all_pairs_on_long_series(kind):
    x = SIGNALS[kind](np.random.default_rng(2), 20_000)
    windows = centred_windows(x / (0.2 * x.std()), 3, len(x) - 2)
    threes = np.ascontiguousarray(windows.T[None], np.float32)
    assert sum_threes(threes) == pytest.approx(sum_all_pairs(threes, 2), rel=2e-6)
    line = threes[:, :1] * np.float32([[1], [-1], [0]])
    assert sum_twos(line[:, :2]) == pytest.approx(sum_all_pairs(line, 2), rel=2e-6)


@pytest.mark.parametrize(("scale", "offset"), [(5e-324, 0), (2e306, 0), (-3, 7), (1, 1e12)])
@pytest.mark.parametrize("length", [200, 1500])
def test_scale_and_offset_do_not_matter(length, scale, offset):
    x = np.round(20 * np.random.default_rng(3).normal(size=length))
    assert fuzzy_entropy(scale * x + offset) == pytest.approx(by_definition(x), abs=1e-5)


@pytest.mark.parametrize("length", [100, 3000])
def test_a_batch_equals_its_series_on_any_number_of_threads(length):
    x = np.random.default_rng(4).standard_t(3, size=(3, 30_000 // length, length))
    x[1, 2] = 0.1
    singly = np.apply_along_axis(fuzzy_entropy, -1, x)
    with ThreadPoolExecutor(3) as callers:
        for batch in callers.map(lambda n_jobs: fuzzy_entropy(x, n_jobs=n_jobs), [1, 3, None]):
            np.testing.assert_array_equal(batch, singly)


def test_memory_is_linear_even_with_an_outlier():
    x = SIGNALS["one outlier"](np.random.default_rng(5), 200_000)
    fuzzy_entropy(x[:2000])
    tracemalloc.start()
    fuzzy_entropy(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * x.nbytes


@pytest.mark.parametrize("value", [0.0, 0.1, -1e9])
def test_a_constant_has_no_entropy(value):
    assert fuzzy_entropy(np.full(1500, value)) == 0


def test_takes_arrays_as_they_come():
    x = np.random.default_rng(6).integers(-30_000, 30_000, 200, dtype=np.int16)
    expected = fuzzy_entropy(x.astype(float))
    read_only = x.astype(float)
    read_only.flags.writeable = False
    for variant in (x, x.tolist(), x[:, None], x.astype(np.float32), read_only, x.repeat(2)[::2]):
        assert fuzzy_entropy(variant) == expected
    assert fuzzy_entropy(np.asfortranarray([x, x])).tolist() == [expected] * 2
    assert fuzzy_entropy(np.empty((0, 50))).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [1, 2, 3]}, r"at least 4 samples .* shape is \(3,\)"),
        ({"x": np.ones((100, 2))}, "along the last axis"),
        ({"x": [1, 2, np.nan, 4, 5]}, "NaN or infinity"),
        ({"x": np.ones(9, complex)}, "not complex"),
        ({"m": 0}, "whole number from 1, not 0"),
        ({"m": 2.5}, "whole number from 1, not 2.5"),
        ({"r": 0}, "must be positive, not 0 and 2"),
        ({"n": np.nan}, "must be positive, not 0.2 and nan"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(SfdError, match=message):
        fuzzy_entropy(**{"x": np.arange(10), **arguments})


def test_kernels_run_when_no_folder_can_hold_their_cache(tmp_path):
    (tmp_path / "installed.py").write_text(
        "from sfd_core.jit import kernel\n"
        "double = kernel(lambda x: 2 * x)\n"
        "print(double(21), double.stats.cache_path)",
        encoding="utf-8",
    )
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file where a folder is needed stops even an administrator
    homes = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked))
    output = subprocess.check_output(
        [sys.executable, tmp_path / "installed.py"], env=os.environ | homes, encoding="utf-8"
    )
    assert output.split()[0] == "42"
    assert sys.platform == "win32" or output.split()[1] == "None"


def test_cached_kernels_follow_their_helpers_and_survive_an_empty_index(tmp_path):
    (tmp_path / "main.py").write_text(
        "import helper; from sfd_core.jit import kernel\n"
        "double = kernel(lambda x: helper.FACTOR * x)\n"
        "print(double(21), len(double.stats.cache_hits))",
        encoding="utf-8",
    )

    def run(factor):
        (tmp_path / "helper.py").write_text(f"FACTOR = {factor}", encoding="utf-8")
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "main.py"]
        return subprocess.check_output(command, env=environment, encoding="utf-8").split()

    assert [run(2), run(2), run(3)] == [["42", "0"], ["42", "1"], ["63", "0"]]
    for index in tmp_path.rglob("*.nbi"):
        index.write_bytes(b"")
    assert run(3) == ["63", "0"]
