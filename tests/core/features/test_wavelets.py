import numpy as np
import pytest
import pywt

from sfd_core import SfdError, fuzzy_entropy
from sfd_core.features.wavelets import packet_bands


@pytest.fixture
def noise():
    return np.random.default_rng(0).normal(size=(2, 3, 512))


@pytest.mark.parametrize("wavelet", ["haar", "db3", "db4", "db5", "sym8"])
@pytest.mark.parametrize("level", [1, 3, 5])
def test_bands_are_the_packet_tree_in_frequency_order_and_keep_energy(noise, wavelet, level):
    bands = packet_bands(noise, wavelet, level)
    tree = pywt.WaveletPacket(noise[1, 2], wavelet, "periodization", maxlevel=level)
    assert bands.shape == (2, 3, 2**level, 512 // 2**level)
    np.testing.assert_allclose(bands[1, 2], [n.data for n in tree.get_level(level, "freq")])
    np.testing.assert_allclose((bands**2).sum(axis=(-2, -1)), (noise**2).sum(axis=-1))


@pytest.mark.parametrize(("band", "hertz"), list(enumerate(range(375, 5626, 750))))
def test_a_tone_lands_in_its_band(band, hertz):
    tone = np.sin(2 * np.pi * hertz * np.arange(4096) / 12_000)
    assert (packet_bands(tone, "db4", 3) ** 2).sum(axis=-1).argmax() == band


def test_samples_beyond_a_whole_block_are_left_out(noise):
    expected = packet_bands(noise[..., :496], "db4", 4)
    np.testing.assert_array_equal(packet_bands(noise[..., :511], "db4", 4), expected)


def test_a_read_only_column_is_one_series(noise):
    column = noise[0, 0, :, None].copy()
    column.flags.writeable = False
    expected = packet_bands(noise[0, 0], "db4", 3)
    np.testing.assert_array_equal(packet_bands(column, "db4", 3), expected)


@pytest.mark.parametrize("wavelet", ["db3", "db4", "db5"])
def test_a_constant_lies_in_the_lowest_band_and_has_no_entropy(wavelet):
    bands = packet_bands(np.full(2048, 0.3), wavelet, 3)
    np.testing.assert_allclose(bands[0], 0.3 * np.sqrt(8))
    np.testing.assert_allclose(bands[1:], 0, atol=1e-12)
    assert fuzzy_entropy(bands).tolist() == [0] * 8


@pytest.mark.parametrize(
    ("length", "wavelet", "level", "message"),
    [
        (17, "db4", 5, r"level 5 needs at least 32 samples .* \(17,\)"),
        (64, "morl", 3, "'morl' is not a discrete wavelet"),
        (64, "db4", -1, "level must be 0 or more, not -1"),
    ],
)
def test_bad_input_is_named(length, wavelet, level, message):
    with pytest.raises(SfdError, match=message):
        packet_bands(np.arange(length), wavelet, level)
