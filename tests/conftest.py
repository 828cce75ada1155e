from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """Public recordings and sample files that may not be redistributed with the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder
