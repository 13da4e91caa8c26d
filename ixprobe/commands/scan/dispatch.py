"""The dispatch probe: the chains from each of the profiles' entry points, written out for reading."""

from ixprobe.analysis.health import report_problems
from ixprobe.analysis.python import chain_check, entry_points
from ixprobe.analysis.python.graph import Graph
from ixprobe.report.model import Dispatch
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack_context import StackContext

_TELLING_THE_PLATFORM = ("host", "devices", "sdk", "packages", "image", "ops")


def run(context: StackContext) -> Dispatch:
    graph = Graph(context.report_so_far())
    for name in entry_points.lost(graph, entry_points.resolved(graph)):
        context.gap(name, "this entry point is not there under any name that it has had, so it was not traced")
    chains = chain_check.of_stack(graph)
    return Dispatch(chains, problems=report_problems.problems(graph, chains))


probe = Probe(
    "dispatch",
    run,
    "call chains from vllm's entry points to kernels",
    requires=("python",),
    after=_TELLING_THE_PLATFORM,
)
