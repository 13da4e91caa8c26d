"""The dispatch probe: the chains from each of the profiles' entry points, written out for reading."""

from collections.abc import Iterator

from ixprobe import Probe, ProbeContext, profiles
from ixprobe.analysis import chain_judge
from ixprobe.analysis.python import chains
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Function, Native
from ixprobe.report.model import Chain, Dispatch
from ixprobe.scanning.groundwork import Groundwork


def _entry_points(graph: Graph) -> Iterator[str]:
    """Those that this version of the package has."""
    names = profiles.entry_points()
    for module in profiles.wrapper_modules():
        if module in graph.modules.rows:
            names += [f"{module}.{member}" for member in chains.public_names(graph, module)]
    for name in sorted(set(names)):
        if any(isinstance(each.value, Function | Native) for each in graph.named(name)):
            yield name


def _chain(graph: Graph, name: str) -> Chain:
    traced = chains.from_name(graph, name)
    tree = [line for step in traced.tree() for line in step.lines()]
    return Chain(name=name, broken=bool(chain_judge.breaking_ends(traced)), ends=traced.ends(), tree=tree)


def run(context: ProbeContext) -> Dispatch:
    graph = Graph(Groundwork(context).report_so_far())
    return Dispatch([_chain(graph, name) for name in _entry_points(graph)])


probe = Probe("dispatch", run, "call chains from vllm's entry points to kernels", requires=("python",), after=("ops",))
