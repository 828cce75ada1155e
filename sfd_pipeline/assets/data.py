"""From a folder of recordings to three tables of features."""

import dagster as dg
import pandas as pd

from sfd_core.data.cache import cache_key
from sfd_core.errors import DatasetError
from sfd_core.features.table import FeatureTable
from sfd_pipeline.assets.versions import CODE_VERSION
from sfd_pipeline.orchestration.active_run import ActiveRun
from sfd_pipeline.orchestration.config import TrainingConfig
from sfd_pipeline.orchestration.metadata import counts, table
from sfd_pipeline.orchestration.reader import DatasetReader
from sfd_pipeline.store.fingerprints import training_fingerprint


@dg.asset(group_name="data", code_version=CODE_VERSION, kinds={"parquet"})
def raw_signals(
    context: dg.AssetExecutionContext,
    config: TrainingConfig,
    run: dg.ResourceParam[ActiveRun],
    reader: dg.ResourceParam[DatasetReader],
) -> dg.MaterializeResult[pd.DataFrame]:
    """Every recording with its hash, label, unit and split. The signals stay in their files."""
    store = run.store
    training = run.begin_training(config.resolve(store))
    tracked = run.mlflow_run
    tracked.log(params=training.settings.flat())

    content = training_fingerprint(reader.dataset, reader.survey)
    data = "simulated" if reader.dataset.setup.simulated else "real"
    training.update_facts(content=content, data=data)
    tracked.log(params={"data_fingerprint": content, "data": data})
    recordings = training.split(reader.survey)

    used = recordings[recordings["split"] != ""]
    context.add_output_metadata(
        {
            "dagster/row_count": len(recordings),
            "dataset": dg.MetadataValue.path(store.folder),
            "data": data,
            "fingerprint": content,
            "unlabelled": int((recordings["faults"] == "").sum()),
            "classes": table(pd.crosstab(used["faults"], used["split"]).reset_index()),
            "mlflow_run": dg.MetadataValue.url(tracked.url),
        }
    )
    version = cache_key(content, training.settings, used["split"].tolist())[:16]
    return dg.MaterializeResult(value=recordings, data_version=dg.DataVersion(version))


@dg.asset(group_name="data", code_version=CODE_VERSION, kinds={"parquet"})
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
