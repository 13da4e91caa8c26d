"""The dispatch probe: the chains from each of the profiles' entry points, written out for reading."""

from collections.abc import Iterator

from ixprobe import Probe
from ixprobe.analysis.python import chains
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Function, Maybe, Native
from ixprobe.profiles import profiles
from ixprobe.report.model import Chain, Dispatch
from ixprobe.scanning.context import Scan, with_scan


def _entry_points(graph: Graph) -> Iterator[tuple[str, list[Maybe]]]:
    """Those that this version of the package has."""
    for pattern in dict.fromkeys(name for profile in profiles() for name in profile.entry_points):
        module = pattern.removesuffix(".*")
        members = chains.public_names(graph, module) if module != pattern and module in graph.modules.rows else []
        for name in [f"{module}.{member}" for member in members] if module != pattern else [pattern]:
            found = graph.named(name)
            if any(isinstance(each.value, Function | Native) for each in found):
                yield name, found


def run(scan: Scan) -> Dispatch:
    graph, written = Graph(scan.so_far()), []
    for name, found in _entry_points(graph):
        traced = chains.Chains(graph, chains.starts(graph, found))
        ends = traced.ends()
        tree = [line for step in traced.tree() for line in step.lines()]
        written.append(Chain(name, any(end.breaks for end in ends), ends, tree))
    return Dispatch(sorted(written, key=lambda chain: chain.name))


probe = Probe(
    "dispatch", with_scan(run), "call chains from vllm's entry points to kernels", requires=("python",), after=("ops",)
)
