"""Working through the first paper's examples."""

from pathlib import Path

import pandas as pd

from wsnmerge.files import require_new, write_whole
from wsnmerge.report.parts.paper import impacts, side_by_side
from wsnmerge.report.sheet import png
from wsnmerge.report.style import styled
from wsnmerge.studies.paper import examples


def paper(out: Path, force: bool = False) -> tuple[pd.DataFrame, list[str]]:
    """Write and give our figures beside the paper's, and what was assumed. Each example is also drawn."""
    worked = examples()
    table = pd.concat([example.table() for example in worked], ignore_index=True)
    assumed = [example.assumed for example in worked]
    files = {
        "paper.csv": table.to_csv(index=False).encode(),
        "assumed.txt": "\n".join([*assumed, ""]).encode(),
    }
    with styled():
        for example in worked:
            figure = side_by_side(example.pictures) if example.pictures else impacts(example.table())
            files[f"{example.name}.png"] = png(figure)
    require_new((out / name for name in files), force)
    for name, content in files.items():
        write_whole(out / name, content)
    return table, assumed
