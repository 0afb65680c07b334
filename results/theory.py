"""Ting and Low's experiments, as the tables and figures in results/theory/. docs/theory.md reads them.

Run it as `python results/theory.py`. The real data sets are redone only where ../shared/data holds them.
"""

from dataclasses import dataclass
from pathlib import Path

import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

import wsnmerge as wm
from wsnmerge.report.parts.learning_curves import draw_curves
from wsnmerge.report.sheet import Sheet
from wsnmerge.report.style import SETTINGS, WIDTH
from wsnmerge.results.overview import method_names

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
OUT = ROOT / "results" / "theory"

LEARNERS = {"ib1": "IB1*", "nb": "NB*"}
OVERLAPS = (0, 0.1, 0.2, 0.3, 0.4, 0.5)


@dataclass(frozen=True)
class Task:
    name: str
    scenario: Path | dict
    overlap_size: int
    """Both batches together, in the experiment on overlap."""


def table_task(name, file, rows, **data):
    """As in the paper: 10% to 90% of the rows in 20 trials, and a third of them in each overlapping batch."""
    sizes = [round(rows * share) for share in (0.1, 0.3, 0.5, 0.7, 0.9)]
    scenario = {
        "data": {"kind": "file", "path": str(DATA / file), **data},
        "learning_curves": {"sizes": sizes, "trials": 20},
    }
    return Task(name, scenario, 2 * (rows // 3))


GENERATORS = [
    Task("LED24", ROOT / "scenarios" / "theory-led.yaml", 2000),
    Task("Waveform-40", ROOT / "scenarios" / "theory-waveform.yaml", 2000),
]
TABLES = [
    table_task("Euthyroid", "sick_euthyroid/sick-euthyroid.data", 3163, columns=[*range(1, 27)], label="26"),
    table_task("Nettalk (stress)", "nettalk/stress.csv", 5438, label="stress"),
    table_task(
        "Splice junction",
        "splice/splice.arff",
        3190,
        attributes=[f"attribute_{place}" for place in range(1, 61)],
        label="Class",
    ),
]


def measure(tasks, variants):
    """Every method's error and verdict, for each task, learner and variant of the settings."""
    parts = []
    for task in tasks:
        for learner in LEARNERS:
            for variant in variants(task):
                overrides = {f"learning_curves.{key}": value for key, value in variant.items()}
                result = wm.learning_curves(task.scenario, {"learner": learner, **overrides})
                if result.failures:
                    raise SystemExit(f"{task.name}, {learner}: {result.failures[0]}")
                verdicts = result.gaps[["size", "method", "verdict", "paired_verdict"]]
                errors = pd.concat([result.curves, result.baselines]).merge(verdicts, how="left")
                labels = {"task": task.name, "learner": learner, "overlap": variant.get("overlap", 0)}
                parts.append(errors.assign(**labels)[[*labels, *errors]])
    return pd.concat(parts)


def save(name, table, x="size", batches=(1, 1)):
    """The table, and its figure: a row of plots for each task, and a column for each learner."""
    table.to_csv(OUT / f"{name}.csv", index=False, float_format="%.4g")
    shown = table[table["method"].isin(["half", "data", "theory", "oracle"])]
    tasks = shown["task"].unique()
    with matplotlib.style.context(["default", SETTINGS]):
        figure = Figure(figsize=(WIDTH, 2.1 * len(tasks) + 0.7), layout="constrained")
        plots = figure.subplots(len(tasks), len(LEARNERS))
        for plot, ((task, learner), curves) in zip(
            plots.flat, shown.groupby(["task", "learner"], sort=False), strict=True
        ):
            draw_curves(sheet := Sheet([plot]), plot, curves, method_names(batches), x)
            plot.set_title(f"{task}, {LEARNERS[learner]}")
        for plot in plots[:, 0]:
            plot.set_ylabel("Error")
        for plot in plots[-1]:
            plot.set_xlabel("Rows in both batches" if x == "size" else "Share of a batch that both hold")
        handles = [plots[0, 0].plot([], [], label=label, **look)[0] for label, look in sheet.entries]
        figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))
        figure.savefig(OUT / f"{name}.png", dpi=110, metadata={"Software": None})
    print(f"Wrote results/theory/{name}.csv and .png")


def experiments(group, tasks):
    def overlapping(task):
        return [{"sizes": [task.overlap_size], "overlap": overlap} for overlap in OVERLAPS]

    save(f"{group}-equal", measure(tasks, lambda _: [{}]))
    save(f"{group}-1-to-2", measure(tasks, lambda _: [{"batches": [1, 2]}]), batches=(1, 2))
    save(f"{group}-overlap", measure(tasks, overlapping), x="overlap")


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    experiments("generators", GENERATORS)
    if all(Path(task.scenario["data"]["path"]).is_file() for task in TABLES):
        experiments("tables", TABLES)
    else:
        print("The real data sets are not in ../shared/data, so their results stay as they are.")
