"""The commands that work on files, without a scenario."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wsnmerge.cli.options import Force, Node, Plugins, Tables, Time, as_options, reads_tables
from wsnmerge.cli.terminal import say, show, show_table


def merge(
    models: Annotated[
        list[Path], Argument(metavar="MODEL...", help="Saved spaces, rules, PMML or GeoJSON, oldest first.")
    ],
    out: Annotated[
        Path, Option("--out", "-o", metavar="FILE", help="Ends in .json, .geojson, .txt, .png, .pdf or .svg.")
    ],
    operator: Annotated[
        str, Option(metavar="NAME", help="merge, restrict, merge-then-restrict or restrict-then-merge.")
    ] = "merge",
    scheme: Annotated[
        str | None, Option(metavar="YAML", help="A scheme, such as chain, or a tree such as [[0, 1], 2].")
    ] = None,
    weights: Annotated[str | None, Option(metavar="NAME", help="By default the paper's, extent.")] = None,
    beta: Annotated[float | None, Option(help="The share that earlier models keep at each merge.")] = None,
    conjectured: Annotated[
        float, Option(min=0, max=1, help="How much a conjectured element counts beside a guaranteed one.")
    ] = 1.0,
    by: Annotated[str, Option(metavar="NAME", help="Take the mean, least or greatest value.")] = "mean",
    ranges: Annotated[
        list[str] | None, Option("--range", metavar="NAME=LOW:HIGH", help="An attribute's range, for rules.")
    ] = None,
    class_property: Annotated[
        list[str] | None, Option(metavar="NAME", help="The GeoJSON property of the class; may be repeated.")
    ] = None,
    budget: Annotated[int | None, Option(min=1, help="The most elements; the result is approximate.")] = None,
    force: Force = False,
    plugins: Plugins = None,
) -> None:
    """Merge or restrict classifiers and maps."""
    from wsnmerge.api.algebra import merge_files
    from wsnmerge.api.scenarios import yaml_value

    outcome = merge_files(
        models,
        out,
        operator=operator,
        scheme=scheme and yaml_value(scheme, "--scheme"),
        weights=weights,
        beta=beta,
        conjectured=conjectured,
        by=by,
        ranges=ranges or (),
        class_property=class_property,
        budget=budget,
        force=force,
    )
    say(outcome)


def paper(
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="For the table and the pictures.")] = Path(
        "out/paper"
    ),
    force: Force = False,
) -> None:
    """Work through the examples of Giabbanelli and Peters (2015)."""
    from wsnmerge.api.paper import paper

    table, assumed = paper(out.expanduser(), force)
    rows = [
        [source, quantity, f"{stated:.4g}", f"{ours:.4g}", "yes" if agrees else "NO"]
        for source, quantity, stated, ours, agrees, _ in table.to_numpy()
    ]
    show_table(["in the paper", "quantity", "paper", "ours", "agrees"], rows, labels=2)
    show("\nThe examples follow the paper's text. We assumed:")
    for sentence in assumed:
        show(f"- {sentence}")
    show(f"\n{table['agrees'].sum()} of {len(table)} figures agree, within the paper's rounding.")
    say(f"Wrote {out}.")


@reads_tables
def inspect(
    files: Tables,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of a table.")] = False,
    node: Node = None,
    time: Time = None,
    **settings: Any,
) -> None:
    """Show how a table is understood.

    The options are also keys of a scenario's `data` block.
    """
    from wsnmerge.api import tables

    found = tables.inspect(tables.one_path(files), node=node, time=time or (), **settings)
    for note in found.notes:
        say(f"Note: {note}")
    if as_json:
        show(json.dumps(found.as_dict(), indent=1))
        return
    rows = []
    for each in found.columns:
        mean = "" if each.mean is None else f"{each.mean:.6g}"
        rows.append([each.name, each.type, f"{each.missing:,}", mean, each.span, each.role])
    show_table(["column", "type", "missing", "mean", "values", "role"], rows)
    show(f"\n{found.rows:,} rows")
    show(f"shape: {found.shape}, node: {found.node or 'none'}, time: {' and '.join(found.time) or 'none'}")


@reads_tables
def tidy(
    files: Tables,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="The new CSV file.")],
    force: Annotated[bool, Option("--force", help="Overwrite it if it exists.")] = False,
    node: Node = None,
    time: Time = None,
    **settings: Any,
) -> None:
    """Write a table as it is understood: time, node, and a column for each quantity.

    Columns that you do not name are guessed.
    """
    from wsnmerge.api import tables

    written, notes = tables.tidy(tables.one_path(files), out, node, time or (), force, **settings)
    for note in notes:
        say(f"Note: {as_options(note)}")
    say(f"Wrote {out}: {written}.")


def export(
    out: Annotated[
        Path, Option("--out", "-o", metavar="NAME.h", help="The header; with --library, a folder.")
    ],
    source: Annotated[
        Path | None, Argument(metavar="RESULTS", help="A run's results folder, or a saved space.")
    ] = None,
    strategy: Annotated[str | None, Option(metavar="NAME", help="Whose model, if there are several.")] = None,
    node: Annotated[
        str | None, Option(metavar="NAME", help="Whose model, where each node has its own.")
    ] = None,
    budget: Annotated[
        str | None, Option(metavar="BYTES", help="The most flash for the model's tables, such as 4kB.")
    ] = None,
    library: Annotated[bool, Option("--library", help="Write a node's C library, not a model.")] = False,
    force: Force = False,
    plugins: Plugins = None,
) -> None:
    """Write a model, or a node's work, as C for a device."""
    from wsnmerge.api.exporting import export

    done = export(source, out, strategy=strategy, node=node, budget=budget, library=library, force=force)
    show(done.text)
