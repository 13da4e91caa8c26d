"""Is this chain broken? Every command asks here."""

from dataclasses import dataclass

from ixprobe.analysis.causes.python import Diagnosis
from ixprobe.analysis.python.chains import Chains
from ixprobe.analysis.python.graph import Leaf
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault


@dataclass(frozen=True)
class ChainJudgement:
    faults: list[Fault]
    hiding: list[Gap]


def _unguarded(chains: Chains) -> list[Leaf]:
    return [leaf for leaf, guarded in chains.leaves if not guarded]


def _does_work(leaf: Leaf) -> bool:
    """As against plain torch calls, and unknown objects' methods that are hardly kernels."""
    return leaf.weight not in ("minor", "framework")


def reaches_a_kernel(chains: Chains) -> bool:
    return any(leaf.status in ("native", "triton") for leaf, _ in chains.leaves)


def breaking_ends(chains: Chains) -> list[Leaf]:
    """The ends that raise with nothing to catch it. A stub does so only where no other way leads on."""
    unguarded = _unguarded(chains)
    if all(leaf.status == "stub" for leaf, _ in chains.leaves if _does_work(leaf)):
        return [leaf for leaf in unguarded if leaf.status == "stub"]
    return [leaf for leaf in unguarded if leaf.status in ("missing", "mismatch")]


def unscanned_ends(chains: Chains) -> list[Leaf]:
    """Those that a fuller scan could settle."""
    return [leaf for leaf in _unguarded(chains) if leaf.status == "unknown" and leaf.weight == "unscanned"]


def _open_ends(chains: Chains) -> list[Leaf]:
    ends = unscanned_ends(chains)
    if not reaches_a_kernel(chains):  # then the kernel is behind one of the objects that only a run can tell
        ends += [leaf for leaf in _unguarded(chains) if leaf.status == "unknown" and leaf.weight == "dynamic"]
    return ends


def faults_at(chains: Chains, leaf: Leaf) -> list[Fault]:
    return Diagnosis(chains.graph).of_leaf(leaf, chains.unguarded_calls[leaf])


def judge(chains: Chains) -> ChainJudgement:
    faults = [fault for leaf in breaking_ends(chains) for fault in faults_at(chains, leaf)]
    hiding = [Gap("python", "module", leaf.name, leaf.detail or "only a run can tell") for leaf in _open_ends(chains)]
    return ChainJudgement(faults, hiding=list(dict.fromkeys(hiding)))
