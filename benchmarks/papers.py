"""Refresh the measured cells of docs/papers.md: `python -m benchmarks.papers`.

The last column, whether a claim held, is a judgement: read it again afterwards.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks.accuracy.data import PHM, ROOT
from sfd_core.data.cache import Cache
from sfd_core.data.simulation.final_drive import write_dataset
from sfd_core.evaluation.studies.catalogue import STUDIES
from sfd_core.evaluation.studies.trials import Trials

PAGE = ROOT / "docs" / "papers.md"
FIRST_MEASURED_COLUMN = 3
KINDS = ("single/", "simultaneous/", "")


def measure(folder: Path, cache: Cache) -> dict[int, str]:
    """One cell for each claim, by its number on the page."""
    early, late = (
        Trials.open(folder, preset_name=name, cache=cache) for name in ("psbelm", "hmlc")
    )
    return {
        **_accuracy(early, late),
        **_features(early),
        **_nodes(early, replace(late, count=5)),
        **_thresholds(early),
        **_learners(early),
    }


def _by_kind(means: pd.Series, score: str) -> str:
    return " / ".join(f"{means[kind + score]:.2f}" for kind in KINDS)


def _span(values: pd.Series, form: str = ".2f") -> str:
    return f"{values.min():{form}} to {values.max():{form}}"


def _accuracy(early: Trials, late: Trials) -> dict[int, str]:
    first, second = (STUDIES["stability"](trials) for trials in (early, late))
    means = second.table.iloc[0]
    return {
        1: _by_kind(first.table.iloc[0], "f_measure"),
        2: _by_kind(means, "exact_match"),
        3: _span(first.trials["f_measure"]),
        4: _span(second.trials["exact_match"]),
        5: f"{means['simultaneous/f_measure']:.2f}",
        15: f"{means['threshold']:.2f} ± {means['threshold_sd']:.2f}",
        22: f"{means['train_ms']:.0f} ms",
    }


def _features(trials: Trials) -> dict[int, str]:
    table = STUDIES["wavelets"](trials).table.set_index(["wavelet", "level"])["accuracy"]
    entropy = trials.features(trials.settings).band_entropy()
    means = entropy.groupby(entropy["faults"].str.contains("+", regex=False))["entropy"].mean()
    return {
        8: f"{table['db4', 3]:.2f}; best {table.max():.2f} ({', '.join(map(str, table.idxmax()))})",
        9: f"{means[True]:.2f} against {means[False]:.2f}",
    }


def _nodes(early: Trials, late: Trials) -> dict[int, str]:
    few, many = (
        STUDIES["hidden-nodes"](trials).table.set_index(["learner", "nodes"])
        for trials in (early, late)
    )
    kept = many.loc["SBELM", "kept_a_pair"]
    return {
        10: f"{kept[200]:.1f}; {_span(kept.loc[120:], '.1f')}",
        11: "; ".join(f"{name} {_span(few.loc[name, 'accuracy'])}" for name in ("SBELM", "ELM")),
        12: " against ".join(
            f"{many.loc[name, 'accuracy'].mean():.2f}" for name in ("SBELM", "ELM")
        ),
    }


def _thresholds(trials: Trials) -> dict[int, str]:
    table = STUDIES["threshold"](trials).table.set_index("search")
    f_measure = table["f_measure"]
    return {
        13: f"{f_measure['0.5']:.2f} → {f_measure['grid']:.2f}",
        14: f"{f_measure['grid']:.3f} against {f_measure['PSO']:.3f}",
        16: f"{table['f_measure_sd'].iloc[-1]:.4f}",
    }


def _learners(trials: Trials) -> dict[int, str]:
    table = STUDIES["classifiers"](trials).table.set_index(["strategy", "learner"])
    pairwise, default = table.loc["pairwise"], table.iloc[-1]
    own, others = pairwise.loc["SBELM"], pairwise.drop("SBELM")
    rivals = _span(others["f_measure"])
    gains = pairwise["f_measure"] - table.loc["one against all", "f_measure"]
    return {
        17: f"{own['f_measure']:.2f} ± {own['f_measure_sd']:.2f}; others {rivals}",
        18: _span(gains, "+.2f"),
        19: f"{own['train_ms']:.0f} against {others.loc['SVM', 'train_ms']:.0f} ms",
        20: f"{own['test_ms']:.1f} ms; others {_span(others['test_ms'], '.1f')}",
        21: f"fastest {pairwise['train_ms'].idxmin()}, slowest {pairwise['train_ms'].idxmax()}",
        6: _by_kind(default, "f_measure"),
        7: _by_kind(default, "exact_match"),
    }


def main() -> None:
    lines = PAGE.read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as work:
        folders = write_dataset(Path(work, "demo")), *PHM
        for column, folder in enumerate(folders, start=FIRST_MEASURED_COLUMN):
            if not folder.is_dir():
                print(f"{folder} is absent: its column stays as it is")
                continue
            for number, text in measure(folder, Cache(Path(work, "cache"))).items():
                at = next(i for i, line in enumerate(lines) if line.startswith(f"| {number} |"))
                cells = [cell.strip() for cell in lines[at].split("|")[1:-1]]
                cells[column] = text
                lines[at] = f"| {' | '.join(cells)} |"
            PAGE.write_text("\n".join(lines) + "\n", encoding="utf-8")
            print(f"measured {folder.name}", flush=True)


if __name__ == "__main__":
    main()
