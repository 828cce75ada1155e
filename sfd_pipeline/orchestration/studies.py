"""The papers' experiments as Dagster jobs, with one MLflow run for each variant."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import dagster as dg
from pydantic import Field

from sfd_core.data.cache import Progress
from sfd_core.data.dataset.survey import fingerprint
from sfd_core.evaluation.export import write_csv
from sfd_core.evaluation.studies.catalogue import STUDIES
from sfd_core.evaluation.studies.result import StudyResult
from sfd_core.evaluation.studies.trials import Trials
from sfd_core.storage.files import write_atomically
from sfd_pipeline.orchestration.failures import plain_failures
from sfd_pipeline.orchestration.metadata import table
from sfd_pipeline.orchestration.resources import BenchResource
from sfd_pipeline.store.home import DEMOS, DatasetStore
from sfd_pipeline.tracking.runs import TrackedRun, dagster_tags


class StudyConfig(dg.Config):
    preset: Literal["psbelm", "hmlc"] = Field("psbelm", description="Whose windows and splits.")
    seed: int = Field(0, description="Seeds the splits and the models.")
    trials: int | None = Field(None, description="Default: the study's own number.")


def study_jobs(bench: BenchResource) -> list[dg.JobDefinition]:
    if (store := bench.store).name in DEMOS:
        bench = BenchResource.of(store.home.papers_demo(), bench.dask_address)
    return [study_job(name, bench) for name in STUDIES]


def study_job(
    name: str, bench: BenchResource, progress: Progress | None = None
) -> dg.JobDefinition:
    """A job whose one step, `study`, returns what `sfd study --json` prints."""
    job_name = f"study_{name.replace('-', '_')}"

    @dg.op(name=f"run_{job_name}")
    @plain_failures()
    def run_study(
        context: dg.OpExecutionContext,
        config: StudyConfig,
        bench: BenchResource,
    ) -> dict[str, Any]:
        store, report = bench.store, progress or _logged_progress(context)
        store.ensure_folder(report)
        title, tags = f"{name}-{config.preset}", dagster_tags(store.home, context.run_id)
        with _tracked(store, name, title, tags) as overview, bench.cluster():
            trials = Trials.open(
                store.folder,
                preset_name=config.preset,
                seed=config.seed,
                count=config.trials,
                cache=store.home.cache,
                progress=report,
            )
            data = "simulated" if trials.dataset.setup.simulated else "real"
            result = _captioned(STUDIES[name](trials), f"{data} data")
            facts = {"study": name, "preset": config.preset, "seed": config.seed, "data": data}
            facts["data_fingerprint"] = fingerprint(trials.recordings)
            overview.log(params=facts)
            folder = store.path / "studies" / title
            with store.home.lock(f"{store.name}-studies"):
                for path in _write(result, folder):
                    overview.log_file(path)
            _log_variants(store, result, facts, overview)
        charts = {key: dg.MetadataValue.md(each.markdown()) for key, each in result.charts.items()}
        context.add_output_metadata(
            {
                **charts,
                "mlflow_run": dg.MetadataValue.url(overview.url),
                "folder": dg.MetadataValue.path(folder),
                "table": table(result.table),
            }
        )
        return facts | {
            "table": json.loads(result.table.to_json(orient="records")),
            "findings": list(result.findings),
            "folder": str(folder),
            "mlflow_run_id": overview.id,
        }

    @dg.job(
        name=job_name,
        description=STUDIES[name].__doc__,
        resource_defs={"bench": bench, "io_manager": dg.mem_io_manager},
        executor_def=dg.in_process_executor,
    )
    def job() -> None:
        run_study.alias("study")()

    return job


def _logged_progress(context: dg.OpExecutionContext) -> Progress:
    def log(stage: str, done: int, total: int) -> None:
        if done == total or done % max(total // 5, 1) == 0:
            context.log.info(f"{stage}: {done} of {total}")

    return log


@contextmanager
def _tracked(
    store: DatasetStore, study: str, name: str, tags: Mapping[str, str]
) -> Iterator[TrackedRun]:
    """Each study has its own experiment, where all runs have the same columns."""
    run, status = TrackedRun.start(store.home, f"{store.name}-study-{study}", name, tags), "FAILED"
    try:
        yield run
        status = "FINISHED"
    finally:
        run.end(status)


def _captioned(result: StudyResult, source: str) -> StudyResult:
    charts = {key: replace(c, title=f"{c.title} ({source})") for key, c in result.charts.items()}
    return replace(result, charts=charts)


def _write(result: StudyResult, folder: Path) -> Iterator[Path]:
    for name, frame in ("table", result.table), ("trials", result.trials):
        write_csv(frame, folder / f"{name}.csv")
        yield folder / f"{name}.csv"
    for name, chart in result.charts.items():
        with write_atomically(folder / f"{name}.svg") as draft:
            draft.write_text(chart.svg(), encoding="utf-8")
        yield folder / f"{name}.svg"


def _log_variants(
    store: DatasetStore, result: StudyResult, facts: dict[str, Any], overview: TrackedRun
) -> None:
    """Under the overview, a run for each row of the table, with each trial as a step."""
    variants = result.trials.groupby(result.variant, sort=False)
    summaries = result.table.drop(columns=result.variant).iterrows()
    for (values, trials), (_, summary) in zip(variants, summaries, strict=True):
        measures = trials.set_index("trial").drop(columns=result.variant).dropna(axis=1)
        name, tags = " ".join(map(str, values)), {"mlflow.parentRunId": overview.id}
        with _tracked(store, facts["study"], name, tags) as run:
            run.log(
                params=facts | dict(zip(result.variant, values, strict=True)),
                metrics=summary.dropna().to_dict(),
                curves={f"trial/{key}": each.items() for key, each in measures.items()},
            )
