"""What a run may be told, as Dagster's launchpad shows it."""

from typing import Any

import dagster as dg
from pydantic import Field

from sfd_pipeline.store.home import DatasetStore


class TrainingConfig(dg.Config):
    preset: str | None = Field(
        None,
        description="auto, psbelm or hmlc. Left out, the options of the data set's last training "
        "hold, but for those given here.",
    )
    test_size: float | None = Field(None, description="The share of units held out; 0 for none.")
    seed: int | None = Field(None, description="Seeds the split and the models.")
    false_reject_budget: float | None = Field(
        None, description="The share of good units that may be rejected; it sets the thresholds."
    )
    families: list[str] | None = Field(None, description="Feature families; default: all.")
    n_hidden: int | None = Field(None, description="Hidden nodes before pruning.")
    wavelets: list[str] | None = Field(None, description="The wavelets to search, such as db4.")
    levels: list[int] | None = Field(None, description="The decomposition levels to search.")

    def resolve(self, store: DatasetStore) -> dict[str, Any]:
        inherited = {} if self.preset else store.state().get("options", {})
        return {"preset": "auto"} | inherited | self.model_dump(exclude_none=True)
