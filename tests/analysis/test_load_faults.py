"""Each cause of a file that does not load, on a report in memory. test_causes.py holds them against the real loader."""

import pytest
from support.reports import SITE, Stack

from ixprobe.analysis.load_check.single_file import Judge
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.root_causes import reporting
from ixprobe.formats.records import DeviceCode

GEMM = "_ZN6vendor4gemmEi"
OLD_STRING, NEW_STRING = "_ZN6vendor4nameESs", "_ZN6vendor4nameENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"


def problems_of(stack, imports=(), **more):
    more = {"needed": ["libvendor.so"], **more}
    report = stack.library("/project/libmine.so", ["mine"], imports, **more).report()
    files = Files([report])
    return reporting.root_problems(report, Judge(files).judge(files.object_at("/project/libmine.so")).faults)


def vendor(*exports, **more):
    return Stack().library("/usr/lib/libvendor.so", exports, **more)


def test_a_file_whose_imports_all_resolve_has_no_problem():
    assert problems_of(vendor(GEMM), [GEMM]) == []


@pytest.mark.parametrize(
    ("cause", "offered", "wanted"),
    [
        ("signature", "_ZN6vendor4gemmEf", GEMM),
        ("namespace", "_ZN6vendor2v216paged_attention2Ei", "_ZN6vendor2v116paged_attention2Ei"),
        ("cxx11-abi", OLD_STRING, NEW_STRING),
        ("absent", "_ZN6vendor7softmaxEi", GEMM),
    ],
)
def test_a_symbol_that_does_not_resolve_gets_its_cause(cause, offered, wanted):
    (problem,) = problems_of(vendor(offered), [wanted])
    assert (problem.cause, problem.severity, problem.symbols) == (cause, "error", [wanted])


def test_a_library_that_is_left_off_the_link_line_is_named():
    (problem,) = problems_of(vendor("other").library("/usr/lib/libblas.so", [GEMM]), [GEMM])
    assert problem.cause == "not-linked" and "-l:libblas.so" in problem.fix


def test_a_library_off_the_search_path_is_missing_and_the_fix_names_its_folder():
    (problem,) = problems_of(Stack().library("/opt/sdk/lib/libvendor.so", [GEMM]), [GEMM])
    assert problem.cause == "library-missing" and "/opt/sdk/lib" in problem.fix


def test_an_older_copy_that_comes_first_shadows_the_right_one():
    stack = vendor(GEMM).library("/old/libvendor.so", ["other"]).library_path("/old")
    (problem,) = problems_of(stack, [GEMM])
    assert problem.cause == "shadowed-library" and problem.fix.startswith("export LD_LIBRARY_PATH=/usr/lib:")


def test_a_version_that_the_library_lacks():
    stack = vendor("f@@V1", versions=["V1"])
    (problem,) = problems_of(stack, ["f@V2"], version_needs={"libvendor.so": ["V2"]})
    assert problem.cause == "symbol-version"


def test_a_file_for_another_machine():
    assert [problem.cause for problem in problems_of(vendor(GEMM), machine="aarch64")] == ["machine"]


@pytest.mark.parametrize(("built_for", "causes"), [("sm_90", []), ("sm_80", ["device-arch"])])
def test_device_code_is_held_against_the_card(built_for, causes):
    code = [DeviceCode("nvidia", 1, [built_for], [])]
    assert [problem.cause for problem in problems_of(vendor(GEMM).card("9.0"), device_code=code)] == causes


def test_a_fault_in_an_installed_file_is_blamed_on_the_unmet_requirement():
    stack = Stack().torch("2.6.0", "cuda", "12.4").package("vllm", "0.9.0", ["torch==2.7.0"])
    stack.library("torch/lib/libc10.so", ["_ZN3c1010set_deviceEa"]).library_path(f"{SITE}/torch/lib")
    report = stack.library("vllm/libops.so", [], ["_ZN3c1010set_deviceEi"], needed=["libc10.so"]).report()
    files = Files([report])
    (problem,) = reporting.root_problems(report, Judge(files).judge(files.object_at(f"{SITE}/vllm/libops.so")).faults)
    assert (problem.cause, problem.package, problem.severity) == ("requirement", "torch", "error")
