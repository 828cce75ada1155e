"""CSV."""

from pathlib import Path

import numpy as np

from sfd_core.data.readers.contents import Contents
from sfd_core.data.setup import Setup


def read(path: Path, setup: Setup) -> Contents:
    return Contents(np.loadtxt(path, delimiter=",", ndmin=2, encoding="utf-8").T)
