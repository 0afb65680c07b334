from collections import Counter
from pathlib import Path

import grimp
import networkx as nx

ROOT = Path(__file__).parents[1]


def test_no_imports_run_in_a_circle():
    """Imports inside functions count too. Those for annotations alone do not."""
    graph = grimp.build_graph("wsnmerge", exclude_type_checking_imports=True, cache_dir=None)
    imports = nx.DiGraph({name: graph.find_modules_directly_imported_by(name) for name in graph.modules})
    assert [knot for knot in nx.strongly_connected_components(imports) if len(knot) > 1] == []


def test_no_folder_holds_more_than_15_modules():
    folders = Counter(path.parent for path in (ROOT / "wsnmerge").rglob("[!_]*.py"))
    assert {folder.name: count for folder, count in folders.items() if count > 15} == {}
