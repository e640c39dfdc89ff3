from graphlib import TopologicalSorter

import pytest


@pytest.mark.needs_real_system
def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and under TYPE_CHECKING count too. A CycleError names the modules in the circle."""
    import grimp  # It isn't installed under Wine.

    graph = grimp.build_graph("skillkit", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    order = list(TopologicalSorter(imports).static_order())

    assert order.index("skillkit.sources.http") < order.index("skillkit.sources.transport")
