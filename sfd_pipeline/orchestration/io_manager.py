"""Where the assets' outputs are kept."""

from typing import Any

import dagster as dg

from sfd_pipeline.orchestration.active_run import ActiveRun
from sfd_pipeline.orchestration.failures import plain_failures


class TrainingIOManager(dg.IOManager):
    def __init__(self, run: ActiveRun) -> None:
        self._run = run
        self._written: dict[str, object] = {}  # spares a run from reading its own outputs back

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        asset = context.asset_key.to_user_string()
        path = self._run.training.save(asset, obj)
        self._written[asset] = obj
        context.add_output_metadata({"path": dg.MetadataValue.path(path)})

    @plain_failures()
    def load_input(self, context: dg.InputContext) -> Any:
        asset = context.asset_key.to_user_string()
        if asset in self._written:
            return self._written[asset]
        inputs = [i.name for i in context.op_def.input_defs if not i.dagster_type.is_nothing]
        return self._run.join_training(inputs).load(asset, context.dagster_type.typing_type)


@dg.io_manager(required_resource_keys={"run"})
def io_manager(context: dg.InitResourceContext) -> TrainingIOManager:
    """Parquet for tables and the model format for models, in the folder of one training."""
    return TrainingIOManager(context.resources.run)
