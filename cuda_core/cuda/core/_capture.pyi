# Written by tools/make_stubs.py. Do not edit.
"""How queued work, and a graph of ours or another library's, keeps alive what it uses."""

def keep_in_graph(graph: int, held: object) -> int:
    """Keep `held` alive as long as the graph, or any graph made from it, can run.

    Return the ``CUuserObject``, by which the graph can give `held` up early.
    """
