"""The dispatch probe, which stores the call chain from each entry point that the profiles list."""

from ixprobe.analysis.health import report_problems
from ixprobe.analysis.python import chain_check, entry_points
from ixprobe.analysis.python.graph import Graph
from ixprobe.report.model import Dispatch
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack_context import StackContext

# These probes run first, because the platform is inferred from what they find.
_PLATFORM_PROBES = ("host", "devices", "sdk", "packages", "image", "ops")


def run(context: StackContext) -> Dispatch:
    """Trace each entry point, and return the chains and their problems. A missing entry point becomes a gap."""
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
    after=_PLATFORM_PROBES,
)
