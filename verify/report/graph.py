"""A transition system as a networkx graph."""

import networkx

from verify.graphs.quotient import tidied
from verify.model.lts import LTS, SILENT


def to_networkx(system: LTS) -> "networkx.MultiDiGraph[int]":
    lts = tidied(system)
    graph: networkx.MultiDiGraph[int] = networkx.MultiDiGraph(name=lts.name, initial=lts.initial)
    for number in range(lts.states):
        graph.add_node(number, name=lts.state(number).name, final=lts.final is not None and bool(lts.final[number]))
    for source, label, target in lts.triples():
        graph.add_edge(source, target, action=lts.actions[label], silent=label == SILENT)
    return graph
