"""The faults of an install and their fixes, on a report in memory. test_doctor.py holds them against real installs."""

from support.reports import PYTHON, Stack

from ixprobe.commands.doctor.question import examine
from ixprobe.report.model import INTERPRETERS_PATH

PIP = f"{PYTHON} -m pip install"


def problems_of(stack):
    return examine(stack.report()).problems


def cuda_stack():
    return Stack().card().torch("2.7.0", "cuda", "12.6")


def test_a_stack_whose_requirements_hold_has_no_problem():
    assert problems_of(cuda_stack().package("vllm", "0.9.0", ["torch==2.7.0", "other; extra == 'x'"])) == []


def test_a_fix_keeps_the_bounds_that_other_packages_set():
    stack = cuda_stack().package("vllm", "0.9.0", ["numpy>=1.26", "numba"]).package("numba", "0.61", ["numpy<2.3"])
    (problem,) = problems_of(stack.package("numpy", "1.24.0"))
    assert (problem.cause, problem.package, problem.fix) == ("requirement", "numpy", f"{PIP} 'numpy<2.3,>=1.26'")


def test_the_package_that_asks_moves_where_another_holds_the_version():
    stack = cuda_stack().package("vllm", "0.9.0", ["torch==2.7.0"]).package("xformers", "0.0.27", ["torch==2.4.0"])
    (problem,) = problems_of(stack)
    assert (problem.package, problem.fix) == ("xformers", f"{PIP} --upgrade xformers torch==2.7.0")


def test_a_vendors_torch_is_never_replaced():
    stack = Stack().card().torch("2.4.1+corex.4.3.0", "corex").package("vllm", "0.9.0", ["torch==2.7.0"])
    (problem,) = problems_of(stack)
    assert problem.package == "vllm" and "pip install" not in problem.fix


def test_a_torch_for_another_vendors_device():
    (problem,) = problems_of(Stack().card().torch("2.7.0+rocm6.3", "rocm", "6.3"))
    assert (problem.cause, problem.severity) == ("flavour", "error") and "/whl/cu128" in problem.fix


def test_the_index_of_a_fix_has_that_release_of_torch():
    (problem,) = problems_of(Stack().card(cuda="13.0", driver="580.65").torch("2.5.1+rocm6.2", "rocm", "6.2"))
    assert problem.fix.endswith("torch==2.5.1 --index-url https://download.pytorch.org/whl/cu124")


def test_a_driver_older_than_the_runtime():
    (problem,) = problems_of(Stack().card(cuda="12.4", driver="550.54").torch("2.9.0+cu130", "cuda", "13.0"))
    assert (problem.cause, problem.severity) == ("driver", "error")


def test_a_file_that_shadows_a_package():
    stack = cuda_stack().package("vllm", "0.9.0")
    (problem,) = problems_of(stack.shadow("vllm", "/project/vllm.py", "the working directory", lacks="its modules"))
    assert (problem.cause, problem.severity) == ("shadowed-package", "error") and "/project/my_vllm.py" in problem.fix


def test_a_folder_that_shadows_what_a_framework_requires():
    stack = cuda_stack().package("transformers", "5.0", ["tokenizers"], in_stack=False)
    stack.package("tokenizers", "1.0", in_stack=False)
    (problem,) = problems_of(stack.shadow("tokenizers", "/project/tokenizers", "the working directory", lacks="x.so"))
    assert (problem.cause, problem.severity) == ("shadowed-package", "error")


def test_a_venv_may_have_its_own_dependencies_but_not_a_second_framework():
    stack = cuda_stack().package("vllm", "0.9.0", ["fsspec"]).package("fsspec", "2026.1", in_stack=False)
    for name in ("fsspec", "vllm"):
        stack.shadow(name, f"/venv/{name}", INTERPRETERS_PATH, winning_distribution=name)
    assert [(problem.name, problem.severity) for problem in problems_of(stack)] == [("vllm", "warning")]
