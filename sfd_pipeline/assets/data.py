"""From a folder of recordings to three tables of features."""

from typing import Any

import dagster as dg
import pandas as pd

from sfd_core.data.cache import cache_key
from sfd_core.errors import DatasetError
from sfd_core.features.table import FeatureTable
from sfd_pipeline.orchestration.active_run import ActiveRun
from sfd_pipeline.orchestration.config import TRAINING_CONFIG, checked_config
from sfd_pipeline.orchestration.failures import plain_failures
from sfd_pipeline.orchestration.metadata import counts, table
from sfd_pipeline.orchestration.reader import DatasetReader
from sfd_pipeline.orchestration.versions import CODE_VERSION
from sfd_pipeline.store.fingerprints import problems_fingerprint, training_fingerprint
from sfd_pipeline.store.options import describe, follow, settings_from


@dg.op(config_schema=dict, code_version=CODE_VERSION, required_resource_keys={"run", "reader"})
@plain_failures()
def survey_and_split(context: dg.OpExecutionContext) -> dg.MaterializeResult[pd.DataFrame]:
    """Every recording with its hash, label, unit and split. The signals stay in their files."""
    run: ActiveRun = context.resources.run
    reader: DatasetReader = context.resources.reader
    config, registry = context.op_config, run.registry
    followed = registry.options(None if config["default_options"] else registry.champion())
    options = follow(followed, config["given"])
    settings_from(options)  # the champion's options and the given ones may not go together
    training, tracked = run.begin_training(options), run.mlflow_run

    dataset, recordings = reader.dataset, reader.survey
    content = training_fingerprint(dataset, recordings)
    data = "simulated" if dataset.setup.simulated else "real"
    problems = problems_fingerprint(dataset, recordings)
    training.update_facts(content=content, problems=problems, data=data, errors=reader.errors)
    tracked.log(params={"data_fingerprint": content, "data": data})
    if not reader.errors:  # `data_quality` reports them; the ledger must not learn from them
        recordings = training.split(recordings)

    used = recordings[recordings["split"] != ""]
    metadata: dict[str, Any] = {
        "options": describe(options),
        "dagster/row_count": len(recordings),
        "dataset": dg.MetadataValue.path(run.store.folder),
        "data": data,
        "fingerprint": content,
        "unlabelled": int((recordings["faults"] == "").sum()),
        "classes": table(pd.crosstab(used["faults"], used["split"]).reset_index()),
        "mlflow_run": dg.MetadataValue.url(tracked.url),
    }
    version = cache_key(content, training.settings, used["split"].tolist())[:16]
    return dg.MaterializeResult(
        value=recordings, metadata=metadata, data_version=dg.DataVersion(version)
    )


# Only a configured op has its config checked by a function of ours before the run is created.
raw_signals = dg.AssetsDefinition.from_op(
    survey_and_split.configured(checked_config, "raw_signals", TRAINING_CONFIG),
    group_name="data",
    descriptions_by_output_name={"result": survey_and_split.description or ""},
    tags_by_output_name={"result": {"dagster/kind/parquet": ""}},
)


@dg.asset(group_name="data", code_version=CODE_VERSION, kinds={"parquet"})
@plain_failures()
def wpt_entropy_features(
    context: dg.AssetExecutionContext,
    raw_signals: pd.DataFrame,
    run: dg.ResourceParam[ActiveRun],
    reader: dg.ResourceParam[DatasetReader],
) -> FeatureTable:
    """Each window's features, with the wavelet chosen on training recordings. Cached by content."""
    # Dagster lets a failed check block only its own run, and a later one must not go on either.
    if errors := run.training.facts().get("errors"):
        raise DatasetError(errors)
    features = reader.training_features(raw_signals, run.training.settings)
    chosen = {"wavelet": features.extractor.wavelet, "level": features.extractor.level}
    run.mlflow_run.log(params=chosen, metrics={"features_computed": features.computed})
    context.add_output_metadata(
        {
            **chosen,
            "dagster/row_count": len(features),
            "features": len(features.extractor.schema),
            "features_computed": features.computed,
            "left_out": table(features.rejected[["file", "problem"]]),
        }
    )
    return features


def _split_asset(split: str, description: str) -> dg.AssetsDefinition:
    @dg.asset(
        name=f"{split}_split",
        description=description,
        group_name="data",
        code_version=CODE_VERSION,
        kinds={"parquet"},
    )
    def select(
        context: dg.AssetExecutionContext, wpt_entropy_features: FeatureTable
    ) -> FeatureTable:
        part = wpt_entropy_features.split(split)
        context.add_output_metadata(
            {
                "dagster/row_count": len(part),
                "units": part.recordings["group"].nunique(),
                "classes": counts(part.recordings["faults"]),
            }
        )
        return part

    return select


train_split = _split_asset("train", "What the models learn from. A unit that came here stays.")
val_split = _split_asset("val", "What the threshold is tuned on; `auto` needs none.")
test_split = _split_asset("test", "Held out for the report and the contest with the champion.")
