"""The resolver, and each cause of a broken call chain, on a report in memory."""

import pytest
from support.reports import Stack

from ixprobe.analysis.python import chain_check, chains, names
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.root_causes import reporting
from ixprobe.findings.lookup import Absent, Present, Unknown
from ixprobe.report.assumptions import Assumptions

KERNELS = {"pkg": "", "pkg.ops": "def silu(x): pass\ndef gelu(x): pass\ndef todo(x): raise NotImplementedError"}


def stack_with(layer):
    return Stack().torch("2.8.0", "cpu").python({**KERNELS, "pkg.layer": "import torch\nfrom pkg import ops\n" + layer})


def problems_of(stack):
    report = stack.report()
    return reporting.root_problems(report, chain_check.judge(chains.from_name(Graph(report), "pkg.layer.run")).faults)


@pytest.mark.parametrize(
    ("layer", "cause", "name"),
    [
        ("def run(x): ops.silu_(x)", "attribute", "pkg.ops.silu_"),
        ("def run(x): ops.silu(x, x)", "arguments", "pkg.ops.silu"),
        ("def run(x): ops.todo(x)", "stub", "pkg.ops.todo"),
        ("def run(x): silu(x)", "undefined-name", "pkg.layer.silu"),
        ("def run(x):\n import pkg.gone", "module", "pkg.gone"),
        ("def run(x: ops.Gone): pass", "attribute", "pkg.ops.Gone"),
        ("def note(f): print(f)\n@note\ndef step(x): pass\ndef run(x): step(x)", "arguments", "pkg.layer.run.step"),
        ("def run(x): torch.ops._C.gone(x)", "op", "_C::gone"),
        ("def run(x): torch.ops._C.norm(x, x)", "arguments", "_C::norm"),
    ],
)
def test_each_broken_end_gets_its_cause(layer, cause, name):
    (problem,) = problems_of(stack_with(layer).op("_C::norm", "(Tensor x) -> ()"))
    assert (problem.cause, problem.name, problem.severity) == (cause, name, "error")


@pytest.mark.parametrize(
    "layer",
    [
        "def run(x): ops.silu(x)",
        "def run(x):\n if hasattr(ops, 'fast'): ops.fast(x)",
        "def run(x):\n try: ops.fast(x)\n except AttributeError: ops.silu(x)",
        "def run(x): getattr(ops, 'fast', ops.silu)(x)",
    ],
)
def test_a_working_or_guarded_call_is_no_problem(layer):
    assert problems_of(stack_with(layer)) == []


def test_the_fix_offers_a_similar_name():
    (problem,) = problems_of(stack_with("def run(x): ops.silu_(x)"))
    assert problem.nearest[0] == "pkg.ops.silu" and "pkg.ops.silu" in problem.fix


def test_the_fix_offers_no_method_for_a_function_and_nothing_of_another_platform():
    others = {
        "pkg.table": "class Table:\n def norm(self): pass",
        "pkg.xpu_ops": "def norm(): pass",
        "pkg.new": "def norm(): pass",
    }
    report = stack_with("def run(x): ops.norm(x)").python(others).report().assuming(Assumptions(platform="cuda"))
    (fault,) = chain_check.judge(chains.from_name(Graph(report), "pkg.layer.run")).faults
    assert fault.nearest() == ["pkg.new.norm"]


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("fast = 1", Present),
        ("slow = 1", Absent),
        ("globals().update(table)", Unknown),
        ("from other import *", Unknown),
    ],
)
def test_a_name_is_absent_only_where_the_module_was_read_whole(source, answer):
    assert isinstance(names.look_up(Graph(Stack().python({"pkg": source}).report()), "pkg.fast"), answer)


def test_an_assumption_decides_a_branch_and_leaves_the_report_as_it_was():
    report = stack_with("def run(x, fast):\n if fast: ops.silu(x)\n else: ops.gelu(x)").report()
    assumed = report.assuming(Assumptions(values={"fast": "0"}))
    ends = [
        {leaf.name for leaf, _ in chains.from_name(Graph(each), "pkg.layer.run").leaves} for each in (assumed, report)
    ]
    assert ends == [{"pkg.ops.gelu"}, {"pkg.ops.gelu", "pkg.ops.silu"}]


ACTIVATIONS = """
class NPUPlain:
    def apply(self, x): pass
class NPUGrouped:
    def apply(self, x, groups): pass
{more}
def run(x, grouped):
    activation = NPUGrouped() if grouped else {plain}()
    activation.apply(x, groups=2)
"""


@pytest.mark.parametrize(
    ("more", "plain", "causes"), [("", "NPUPlain", []), ("class Portable(NPUPlain): pass", "Portable", ["arguments"])]
)
def test_a_call_need_not_fit_another_platforms_class_unless_one_of_ours_inherits_the_method(more, plain, causes):
    source = ACTIVATIONS.format(more=more, plain=plain)
    report = stack_with(source).report().assuming(Assumptions(platform="cuda"))
    faults = chain_check.judge(chains.from_name(Graph(report), "pkg.layer.run")).faults
    assert [fault.cause for fault in faults] == causes
