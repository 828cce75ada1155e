"""From a folder of recordings to three tables of features."""

import dagster as dg
import pandas as pd

from sfd_core.features.table import FeatureTable
from sfd_core.training import build_features
from sfd_pipeline.assets.metadata import counts, table
from sfd_pipeline.automation.content import trainable_content
from sfd_pipeline.options import TrainingConfig
from sfd_pipeline.session import Session
from sfd_pipeline.training import Training


@dg.asset(group_name="data", kinds={"parquet"})
def raw_signals(
    context: dg.AssetExecutionContext, config: TrainingConfig, session: dg.ResourceParam[Session]
) -> pd.DataFrame:
    """Every recording with its hash, label, unit and split. The signals stay in their files."""
    store = session.store
    training = session.current = Training.begin(store, config.resolve(store), context.run.run_id)
    run = training.run
    context.instance.add_run_tags(context.run.run_id, {"mlflow/run_id": run.id})
    run.log(params=training.settings.flat())

    content = trainable_content(session.dataset, session.survey)
    data = "simulated" if session.dataset.setup.simulated else "real"
    training.remember(content=content, data=data)
    run.log(params={"data_fingerprint": content, "data": data})
    recordings = training.split(session.survey)

    used = recordings[recordings["split"] != ""]
    context.add_output_metadata(
        {
            "dagster/row_count": len(recordings),
            "dataset": dg.MetadataValue.path(store.folder),
            "data": data,
            "fingerprint": content,
            "unlabelled": int((recordings["faults"] == "").sum()),
            "classes": table(pd.crosstab(used["faults"], used["split"]).reset_index()),
            "mlflow_run": dg.MetadataValue.url(run.url),
        }
    )
    return recordings


@dg.asset(group_name="data", kinds={"parquet"})
def wpt_entropy_features(
    context: dg.AssetExecutionContext, raw_signals: pd.DataFrame, session: dg.ResourceParam[Session]
) -> FeatureTable:
    """Each window's features, with the wavelet chosen on training recordings. Cached by content."""
    settings = session.training.settings
    with session.cluster():
        features = build_features(
            session.dataset, raw_signals, settings, session.cache, session.progress
        )
    chosen = {"wavelet": features.extractor.wavelet, "level": features.extractor.level}
    session.training.run.log(params=chosen, metrics={"features_computed": features.computed})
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
    @dg.asset(name=f"{split}_split", description=description, group_name="data", kinds={"parquet"})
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
