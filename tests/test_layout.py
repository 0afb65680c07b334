import tomllib
from collections import Counter
from pathlib import Path

import grimp
import networkx as nx

ROOT = Path(__file__).parents[1]


def test_the_only_import_circles_are_those_that_the_contracts_list():
    """Imports inside functions count too. Those for annotations alone do not."""
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    graph = grimp.build_graph("wsnmerge", exclude_type_checking_imports=True, cache_dir=None)
    imports = nx.DiGraph({name: graph.find_modules_directly_imported_by(name) for name in graph.modules})
    imports.remove_edges_from(
        line.split(" -> ") for contract in contracts for line in contract.get("ignored_imports", ())
    )
    assert [knot for knot in nx.strongly_connected_components(imports) if len(knot) > 1] == []


def test_no_folder_holds_more_than_15_modules():
    folders = Counter(path.parent for path in (ROOT / "wsnmerge").rglob("[!_]*.py"))
    assert {folder.name: count for folder, count in folders.items() if count > 15} == {}
