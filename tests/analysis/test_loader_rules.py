"""The loader's rarer rules, and what a library that was not read may excuse. The real loader is the oracle."""

import shutil
import sys
from pathlib import Path

import pytest
from support.tools import ask, causes, keep_to_one_core, library, loader_says, python_says, run

pytestmark = pytest.mark.slow

BESIDE = ("-L.", "-Wl,-rpath,$ORIGIN")
CALLER = "void work(); void call() { work(); }"


def check(path):
    return ask("check", path, "--python", sys.executable)


def agrees_with_the_loader(path):
    return check(path)[0] == int(bool(loader_says(path)))


def test_many_files_are_judged_by_workers_as_by_one_process():
    library(Path("all/libwork.so"), "void work() {}")
    linked = library(Path("linked.so"), CALLER, "-Lall", "-lwork", "-Wl,-rpath,$ORIGIN")
    unlinked = library(Path("unlinked.so"), CALLER)
    for number in range(130):
        shutil.copy(linked if number % 10 else unlinked, f"all/ext{number}.so")
    arguments = ("check", "all", "--no-cache", "--python", sys.executable)
    alone = ask(*arguments, preexec_fn=keep_to_one_core)
    assert ask(*arguments) == alone
    assert sum("not-linked" in str(file["problems"]) for file in alone[1]["files"]) == 13


@pytest.mark.parametrize("option", ["--filter", "--auxiliary"])
def test_a_filter_serves_what_its_filtee_has(option):
    real = library(Path("libreal.so"), "void work() {}")
    library(Path("libfilter.so"), "", f"-Wl,{option},libreal.so", *BESIDE)
    extension = library(Path("ext.so"), CALLER, *BESIDE, "-lfilter")
    assert not loader_says(extension) and agrees_with_the_loader(extension)
    real.unlink()
    assert agrees_with_the_loader(extension) and agrees_with_the_loader("libfilter.so")


def test_the_search_ends_at_a_folder_with_the_name_of_the_library():
    library(Path("good/libops.so"), "void work() {}")
    extension = library(Path("ext.so"), CALLER, "-Lgood", "-lops", "-Wl,-rpath,$ORIGIN/bad:$ORIGIN/good")
    assert check(extension)[0] == 0
    Path("bad/libops.so").mkdir(parents=True)
    assert loader_says(extension) and check(extension)[0] == 1


@pytest.mark.parametrize("flag", ["nodefaultlib", "nodlopen"])
def test_link_flags_that_keep_a_library_from_loading(flag):
    extension = library(Path("ext.so"), "", f"-Wl,-z,{flag}", "-lstdc++")
    assert loader_says(extension) and check(extension)[0] != 0


@pytest.mark.parametrize("size", [64, 100_000])
def test_static_tls_that_does_not_fit_keeps_a_library_from_loading(size):
    source = f"static __thread char buffer[{size}]; char* own() {{ return buffer; }}"
    extension = library(Path("ext.so"), source, "-ftls-model=initial-exec")
    assert bool(loader_says(extension)) == (check(extension)[0] != 0) == (size > 64)


@pytest.mark.parametrize("number", [2, 60, 300])
def test_any_number_of_moved_functions_is_one_problem(number):
    names = [f"step_{index:03}_forward" for index in range(number)]
    library(Path("libops.so"), "namespace now {" + "".join(f"void {name}(int) {{}}" for name in names) + "}")
    calls = "".join(f"namespace was {{ void {name}(int); }} void* to_{name} = (void*)was::{name};" for name in names)
    _, answer = ask("check", library(Path("ext.so"), calls, *BESIDE, "-lops"), "-r", "libops.so")
    assert [(each["cause"], len(each["symbols"])) for each in answer["problems"]] == [("namespace", number)]


@pytest.mark.parametrize("other", ["void work(float) {}", "void rest() {}"])
def test_a_missing_library_is_the_one_problem_whatever_another_has(other):
    gone = library(Path("libgone.so"), "namespace ops { void work() {} }")
    library(Path("libother.so"), f"namespace ops {{ {other} }}")
    extension = library(Path("ext.so"), f"namespace ops {{ {CALLER} }}", *BESIDE, "-lgone", "-lother")
    gone.unlink()
    assert [each["cause"] for each in check(extension)[1]["problems"]] == ["library-missing"]


def test_a_missing_library_excuses_only_what_it_could_have_served():
    gone = library(Path("libcudart.so"), 'extern "C" void cudaMalloc() {}')
    library(Path("libc10.so"), "namespace c10 { void warn(long) {} }")
    source = 'extern "C" void cudaMalloc(); namespace c10 { void warn(int); } void f() { cudaMalloc(); c10::warn(1); }'
    extension = library(Path("ext.so"), source, *BESIDE, "-lcudart", "-lc10")
    gone.rename("elsewhere")
    problems = check(extension)[1]["files"][0]["problems"]
    assert [each["symbols"] for each in problems if each["cause"] == "signature"] == [["_ZN3c104warnEi"]]


def test_an_unread_runtime_may_serve_its_own_names():
    library(Path("sdk/libops.so"), "void* operator new(unsigned long, int) { return (void*)1; }", "-lstdc++")
    library(Path("ext.so"), "long* make() { return new long; }", "-nodefaultlibs", "-Lsdk", "-lops")
    code, answer = ask("check", "ext.so", "-r", "sdk")
    assert code == 3 and not causes(answer)


def test_the_imports_in_a_whole_dump_are_not_held_against_its_users():
    provider = library(Path("libops.so"), "#include <cstdlib>\nvoid work() { abort(); }")
    extension = library(Path("ext.so"), CALLER, *BESIDE, "-lops")
    Path("libops.so.txt").write_text(run("nm", "-D", provider))
    provider.unlink()
    assert not causes(ask("check", extension, "-r", "libops.so.txt")[1])


@pytest.mark.parametrize("version", ["3.6", "{}.{}".format(*sys.version_info)])
def test_an_untagged_module_that_checks_its_python(version):
    source = f"""#include <cstring>
        extern "C" {{
        const char* Py_GetVersion();
        void *PyErr_Format(void*, const char*, ...), *PyModule_New(const char*);
        extern void* PyExc_ImportError;
        void* PyInit_ext() {{
            const char *ours = "{version}", *text = "module was compiled for Python %s, not for %s";
            if (!strncmp(Py_GetVersion(), ours, strlen(ours))) return PyModule_New("ext");
            return PyErr_Format(PyExc_ImportError, text, ours, Py_GetVersion());
        }} }}"""
    library(Path("ext.so"), source)
    is_refused = "compiled for Python" in python_says("import ext")
    assert is_refused == (version == "3.6")
    assert causes(check("ext.so")[1]) == ["python-abi"] * is_refused
