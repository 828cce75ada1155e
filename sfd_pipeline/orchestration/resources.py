"""The data set to work on, and the cluster to work with."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
from joblib import parallel_config
from pydantic import Field

from sfd_core.data.cache import Progress
from sfd_core.errors import SfdError
from sfd_pipeline.store.home import DatasetStore, Home

CONNECT_SECONDS = 10
"""How long a Dask scheduler may take to answer."""

ProgressResource = dg.ResourceParam[Any]
"""The command line's `Progress`, or None in a run that Dagster has launched."""


class BenchResource(dg.ConfigurableResource):
    """The data set to work on, and where the work is kept and done."""

    home: str = Field(description="The folder that holds all state.")
    dataset: str = Field(description="The data set's folder.")
    dask_address: str = Field("", description="A dask.distributed scheduler for the features.")

    @classmethod
    def of(cls, store: DatasetStore, dask_address: str | None = None) -> BenchResource:
        address = dask_address or os.environ.get("SFD_DASK_ADDRESS", "")
        return cls(home=str(store.home.path), dataset=str(store.folder), dask_address=address)

    @property
    def store(self) -> DatasetStore:
        return Home.resolve(self.home).dataset(self.dataset)

    @contextmanager
    def cluster(self) -> Iterator[None]:
        """Within this block, the work for each recording goes to the cluster, if there is one."""
        if not self.dask_address:
            yield
            return
        try:
            from distributed import Client

            client = Client(self.dask_address, timeout=CONNECT_SECONDS)
        except ImportError as error:
            raise SfdError("A cluster needs the `dask` extra of sfd to be installed.") from error
        except (OSError, ValueError) as error:
            raise SfdError(f"No Dask scheduler answers at {self.dask_address}.") from error
        with client, parallel_config(backend="dask", wait_for_workers_timeout=60):
            yield


@contextmanager
def stage(progress: Progress | None, name: str) -> Iterator[None]:
    """Show work that cannot be counted as a progress bar of one step."""
    if progress:
        progress(name, 0, 1)
    yield
    if progress:
        progress(name, 1, 1)
