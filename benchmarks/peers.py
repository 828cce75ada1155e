"""Running a function in the peers' own environment, since they hold scikit-learn back."""

import os
import subprocess
import sys
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "benchmarks" / ".work"
PEERS = ("aeon==1.7.0", "entropyhub==2.0", "fastrvm==0.1.5", "neurokit2==0.3.0")


def run_peer(module: str, function: str, **arrays: Any) -> dict[str, np.ndarray]:
    """Calls `function(**arrays)` of `module`, such as "benchmarks.speed.rivals".

    The function returns a dict of arrays or numbers. Its module may import the peers, NumPy, SciPy
    and scikit-learn, but not the product.
    """
    python = _environment()
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "arrays.npz")
        np.savez(exchange, **arrays)
        command = [python, "-m", __name__, module, function, exchange]
        subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=True)
        with np.load(exchange) as results:
            return dict(results)


@cache
def _environment() -> Path:
    """Its Python. uv installs what is missing."""
    uv, folder = os.environ.get("UV", "uv"), WORK / "peers"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    install = [uv, "pip", "install", "--quiet", "--python", python]
    subprocess.run([*install, *PEERS], check=True)
    return python


if __name__ == "__main__":
    module, function, exchange = sys.argv[1:]
    with np.load(exchange) as given:
        arguments = dict(given)
    np.savez(exchange, **getattr(import_module(module), function)(**arguments))
