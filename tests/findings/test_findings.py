"""Three answers, one problem for one fault, and one rule for the exit code."""

import pytest

from ixprobe.analysis.causes.python import AbsentAttribute
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Present, Unknown, not_found
from ixprobe.findings.problem import Site, worded
from ixprobe.findings.verdict import decide

GAP = Gap("elf", "library", "/lib/libx.so", "it is cut short")


def fault(severity="error", name="pkg.gone", line=1):
    return AbsentAttribute(dotted=name, severity=severity, sites=(Site("caller.py", line),))


def test_absent_needs_proof_and_unknown_needs_a_gap():
    with pytest.raises(ValueError, match="read whole"):
        Absent(read_whole=())
    with pytest.raises(ValueError, match="gap"):
        Unknown(gaps=())
    with pytest.raises(ValueError, match="read whole"):
        not_found(read_whole=[], gaps=[])


def test_one_gap_outweighs_all_that_was_read():
    assert not_found(read_whole=["a", "b"], gaps=[GAP, GAP]) == Unknown((GAP,))
    assert not_found(read_whole=["a", "b"], gaps=[]) == Absent(("a", "b"))


@pytest.mark.parametrize(
    ("severities", "required", "blocking_gaps", "exit_code"),
    [
        ([], [], [], 0),
        (["warning"], [Present(1)], [], 0),
        (["warning"], [], [GAP], 3),
        (["unknown"], [], [], 3),
        ([], [Unknown((GAP,))], [], 3),
        (["unknown", "error"], [], [GAP], 1),
        ([], [Unknown((GAP,)), Absent(("a",))], [], 1),
    ],
)
def test_the_exit_code(severities, required, blocking_gaps, exit_code):
    assert decide(map(fault, severities), required=required, blocking_gaps=blocking_gaps).exit_code == exit_code


def test_a_fault_met_again_is_one_problem_with_all_its_sites_and_the_worst_comes_first():
    faults = [fault("warning", name="pkg.other"), fault("warning", line=1), fault("error", line=2)]
    first, second = worded(faults, package_of=lambda name: name.partition(".")[0])
    assert (first.name, first.severity, first.package) == ("pkg.gone", "error", "pkg")
    assert [site.line for site in first.sites] == [1, 2]
    assert second.severity == "warning"
