"""How `merge` and `footprints` stand up to budgets, deep trees, wild readings, units and rare classes."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import wsnmerge as wm

SHARED = Path(__file__).parents[2] / "shared"
FLEETS = ("intel", "room", "waveform", "weather")
BOTH = {"merge": "merge", "footprints": "footprints"}


def table_of(fleet, name):
    return pd.read_csv(SHARED / "fleets" / fleet / f"{name}.csv")


def score(fleet, seeds, overrides=None, column="accuracy"):
    scenario = SHARED / "fleets" / fleet / "scenario.yaml"
    runs = [wm.run(scenario, {"strategies": BOTH, "seed": seed, **(overrides or {})}) for seed in seeds]
    return 100 * pd.concat(run.summary for run in runs).groupby("strategy")[column].mean()


def saved(folder, **tables):
    keys = {
        "train": "data.path",
        "test": "data.test",
        "nodes": "network.layout.path",
        "links": "network.channel.path",
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return {keys[name]: str(folder / f"{name}.csv") for name in tables}


def budgets(fleet, _):
    sizes = (116, 232, 464, 928)
    return {f"{size} B": score(fleet, range(1, 9), {"strategies.*.budget": f"{size} B"}) for size in sizes}


def shapes(fleet, folder):
    """20 nodes in a chain and in a 4-ary tree; the sink has one child in both."""
    train, nodes, found = table_of(fleet, "train"), table_of(fleet, "nodes"), {"chain": [], "4-ary tree": []}
    for draw in range(1, 9):
        drawn = nodes.sample(20, random_state=draw)
        names = drawn["node"].tolist()
        for shape, arity in (("chain", 1), ("4-ary tree", 4)):
            parents = ["sink"] + [names[(child - 1) // arity] for child in range(1, 20)]
            links = pd.DataFrame({"src": names + parents, "dst": parents + names, "pdr": 1.0})
            files = saved(folder, train=train[train["node"].isin(names)], nodes=drawn, links=links)
            channel = {"kind": "file", "path": files.pop("network.channel.path")}
            found[shape].append(score(fleet, [draw], {**files, "network.channel": channel}))
    return {shape: sum(scores) / len(scores) for shape, scores in found.items()}


def disturbances(fleet, folder):
    train, test, seeds = table_of(fleet, "train"), table_of(fleet, "test"), range(1, 6)
    first = test.columns[0]
    wild = train.copy()
    wild.loc[len(wild) // 2, first] = 1e6
    converted = {
        name: table.assign(**{first: table[first] * 1800 + 32})
        for name, table in (("train", train), ("test", test))
    }
    return {
        "as it is": score(fleet, seeds),
        "one wild reading": score(fleet, seeds, saved(folder, train=wild)),
        "another unit": score(fleet, seeds, saved(folder, **converted)),
    }


def rare_class(folder):
    """Recall of room's class 1, once it is 1% of the training rows."""
    train, found = table_of("room", "train"), []
    rare = np.flatnonzero(train["label"] == 1)
    for seed in range(1, 6):
        dropped = np.random.default_rng(seed).permutation(rare)[round((len(train) - len(rare)) / 99) :]
        files = saved(folder, train=train.drop(index=dropped))
        found.append(score("room", [seed], {**files, "data.positive": "1"}, "recall"))
    return sum(found) / len(found)


def events():
    runs = [
        wm.run(SHARED / "checks" / "events.yaml", {"seed": seed}).summary.set_index("strategy")
        for seed in range(1, 6)
    ]
    return (sum(run[["average_precision", "recall", "precision"]] for run in runs) / len(runs)).round(3)


def main():
    if not SHARED.is_dir():
        print("Skipped: the fleets in ../shared are absent.", file=sys.stderr)
        return
    with TemporaryDirectory() as scratch:
        print("Rare class, recall in %", rare_class(Path(scratch)).round(1).to_dict(), events(), sep="\n")
        for study in (disturbances, shapes, budgets):
            table = pd.concat({fleet: pd.DataFrame(study(fleet, Path(scratch))) for fleet in FLEETS})
            print(f"\nAccuracy in %: {study.__name__}", table.round(1), sep="\n", flush=True)


if __name__ == "__main__":
    main()
