import re
import struct
import tomllib

import numpy as np
import pytest
import soundfile

from sfd_core.data.readers import read_recording
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError

RATE = 12000


@pytest.fixture(scope="session")
def signal():
    """Two channels that differ, in values that every format stores exactly enough."""
    return np.random.default_rng(0).normal(size=(2, 1200)).round(4) * [[0.1], [0.05]]


def write_text(path, x):
    rows = (f"{at / RATE:.7f},{a:.6f},{b:.6f}\n" for at, (a, b) in enumerate(x.T))
    path.write_text("time (s),input (g),output (g)\n" + "".join(rows), encoding="utf-8")


def write_audio(path, x):
    soundfile.write(path, x.T, RATE, "PCM_24")


def write_classic_matlab(path, x):
    from scipy.io import savemat

    savemat(path, {"run": {"acc": x.T, "fs": RATE, "note": "x"}}, do_compression="zip" in path.name)


def write_hdf5_matlab(path, x):
    import h5py

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in {"acc": x, "fs": [[float(RATE)]]}.items():
            file.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_tdms(path, x):
    from nptdms import ChannelObject, TdmsWriter

    properties = {"wf_increment": 1 / RATE, "unit_string": "g"}
    with TdmsWriter(path) as writer:
        for block in np.array_split(x, 3, axis=1):
            channels = zip(("input", "output"), block, strict=True)
            writer.write_segment([ChannelObject("run", n, v, properties) for n, v in channels])


def write_lvm(path, x):
    n = x.shape[1]
    head = (
        "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\nX_Columns\tNo\n"
        f"***End_of_Header***\t\n\t\nChannels\t2\t\t\nSamples\t{n}\t{n}\t\nY_Unit_Label\tg\tg\t\n"
        f"X_Dimension\tTime\tTime\t\nDelta_X\t{1 / RATE:E}\t{1 / RATE:E}\t\n"
        "***End_of_Header***\t\t\t\nX_Value\tinput\toutput\tComment\n"
    )
    path.write_text(head + "".join(f"\t{a:.6f}\t{b:.6f}\n" for a, b in x.T), encoding="utf-8")


def write_uff(path, x):
    """Set 58, or 58b with a line end between the data and the closing -1."""
    sets = []
    for name, values in zip(("input", "output"), x, strict=True):
        if "binary" in path.name:
            kind = f"    58b{1:6}{2:6}{11:12}{4 * len(values):12}{0:6}{0:6}{0:12}{0:12}"
            body = struct.pack(f"<{len(values)}f", *values)
        else:
            kind = "    58"
            lines = (values[at : at + 6] for at in range(0, len(values), 6))
            body = "\r\n".join("".join(f"{v:13.5E}" for v in line) for line in lines).encode()
        axes = ((17, "s"), (12, "g"), (0, "NONE"), (0, "NONE"))
        header = [
            *("    -1", kind, name, "NONE", "NONE", "NONE", "NONE"),
            f"{1:5}{0:10}{0:5}{0:10} {'NONE':10}{0:10}{0:4} {'NONE':10}{0:10}{0:4}",
            f"{2:10}{len(values):10}{1:10}{0:13.5E}{1 / RATE:13.5E}{0:13.5E}",
            *(f"{axis:10}{0:5}{0:5}{0:5} {'NONE':20} {unit:20}" for axis, unit in axes),
        ]
        sets.append("\r\n".join([*header, ""]).encode() + body + b"\r\n    -1\r\n")
    path.write_bytes(b"".join(sets))


def write_parquet(path, x):
    import pyarrow as pa
    from pyarrow import parquet

    parquet.write_table(pa.table({"a": x[0], "b": x[1]}, metadata={"fs": str(RATE)}), path)


WRITERS = {
    "a.wav": write_audio,
    "a.flac": write_audio,
    "a.csv": write_text,
    "a.mat": write_classic_matlab,
    "zipped.mat": write_classic_matlab,
    "v73.mat": write_hdf5_matlab,
    "a.tdms": write_tdms,
    "a.lvm": write_lvm,
    "a.uff": write_uff,
    "binary.uff": write_uff,
    "a.npy": lambda path, x: np.save(path, np.column_stack([np.arange(1200) / RATE, x.T])),
    "a.npz": lambda path, x: np.savez_compressed(path, acc=x, sr=RATE, rate=25),
    "a.parquet": write_parquet,
}


@pytest.fixture(params=WRITERS)
def saved(request, tmp_path, signal):
    """The signal in each format in turn, in a folder with an awkward name."""
    path = tmp_path / "Prüf stand" / request.param
    path.parent.mkdir()
    WRITERS[request.param](path, signal)
    return path


@pytest.fixture(scope="session")
def writers():
    return WRITERS


@pytest.fixture(scope="session")
def follow_advice():
    """Reads a file that must be refused at first, with the line that the refusal shows."""

    def follow(path, **keys):
        with pytest.raises(RecordingError) as refusal:
            read_recording(path, setup=Setup(**keys))
        line = re.search(r"`(\w+ = [^`]+)`", str(refusal.value))[1]
        return read_recording(path, setup=Setup(**keys | tomllib.loads(line)))

    return follow


@pytest.fixture
def record(tmp_path):
    """Writes a WAV file of fresh noise, or of the noise of `seed`, under tmp_path."""
    seeds = iter(range(1000, 10**6))

    def write(name, *, seed=None, rate=RATE, length=600, channels=2):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(next(seeds) if seed is None else seed)
        soundfile.write(path, rng.normal(0, 0.1, (length, channels)), rate, "FLOAT")
        return path

    return write
