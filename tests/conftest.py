from pathlib import Path

import pytest

import sfd_pipeline  # noqa: F401 (its settings for BLAS and garbage collection must precede imports)

SLOW_FIXTURES = {"blank_home", "new_rig", "trained", "page", "show", "shared"}


@pytest.fixture(scope="session")
def shared():
    """Public recordings and sample files that may not be redistributed with the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
    # Each file goes to one worker, so the longest start first, and none runs alone at the end.
    longest = ("test_ui.py", "test_docs.py", "test_training.py", "test_graph.py")
    items.sort(key=lambda item: (item.path.name not in longest, "pipeline" not in item.path.parts))
