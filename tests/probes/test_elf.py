import os
import shutil
import struct
import zipfile

import pytest
import yaml
from support.tools import ask, cli, library, nm, refusal, run, scanned_symbols

import ixprobe

RICH = """
#include <string>
namespace demo { int strong(const std::string& s) { return s.size(); } int data = 1; thread_local int local; }
__attribute__((weak)) int weak() { return 1; }
inline int& counter() { static int unique; return unique; }
int use() { return counter(); }
extern "C" { static int one() { return 1; } void* choose() { return (void*)one; }
int chosen() __attribute__((ifunc("choose")));
int old_api() { return 1; } int new_api() { return 2; } }
asm(".symver old_api,api@V1\\n.symver new_api,api@@V2");
"""


def elf_section(report):
    return yaml.safe_load((report / "elf.yaml").read_text())


@pytest.fixture
def rich(tmp_path):
    (tmp_path / "map").write_text("V1 { global: *; }; V2 { global: api; } V1;")
    flags = ["-Wl,--version-script=map,-soname,librich.so.1,--build-id", "-Wl,-rpath,$ORIGIN/a:/b,--enable-new-dtags"]
    return library(tmp_path / "in/librich.so.1.2", RICH, *flags)


def test_symbols_and_linking_facts_equal_binutils(rich, tmp_path):
    ixprobe.scan(rich, output="r")
    (entry,) = elf_section(tmp_path / "r")["libraries"]
    assert scanned_symbols("r", entry) == nm(rich)
    assert (entry["soname"], entry["runpath"], entry["versions"]) == ("librich.so.1", ["$ORIGIN/a", "/b"], ["V1", "V2"])
    assert "libstdc++.so.6" in entry["needed"] and "libstdc++.so.6" in entry["version_needs"]
    assert entry["build_id"] in run("readelf", "-n", rich)
    kinds = {m.name: (m.type, m.binding) for m in ixprobe.find(report="r", kind="symbol").matches}
    assert kinds["weak()"] == ("func", "weak")
    assert kinds["chosen"] == ("ifunc", "global")
    assert kinds["counter()::unique"] == ("object", "unique")
    assert kinds["demo::local"] == ("tls", "global")


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_a_file_without_section_headers_keeps_every_symbol(tmp_path, style):
    source = "#include <stdio.h>\n" + "".join(f'int f{n}() {{ return puts(""); }}' for n in range(500))
    path = library(tmp_path / "lib.so", source, f"-Wl,--hash-style={style}")
    expected, data = nm(path), bytearray(path.read_bytes())
    struct.pack_into("<Q", data, 40, 0)
    struct.pack_into("<HH", data, 60, 0, 0)
    path.write_bytes(data)
    ixprobe.scan(path, output="r")
    assert scanned_symbols("r", elf_section(tmp_path / "r")["libraries"][0]) == expected


@pytest.mark.parametrize(
    ("prefix", "assemble", "link", "machine"),
    [
        ("aarch64-linux-gnu-", [], [], "aarch64"),
        ("powerpc-linux-gnu-", [], [], "ppc"),
        ("powerpc-linux-gnu-", ["-a64"], ["-melf64ppc"], "ppc64"),
        ("x86_64-linux-gnu-", ["--32"], ["-melf_i386"], "i386"),
    ],
)
def test_other_classes_and_byte_orders(tmp_path, prefix, assemble, link, machine):
    if not shutil.which(f"{prefix}ld"):
        pytest.skip(f"{prefix}ld is not installed")
    source = (
        ".data\n.globl _ZN2ns4dataE\n.type _ZN2ns4dataE,@object\n.size _ZN2ns4dataE,12\n_ZN2ns4dataE: .dc.a outside\n"
    )
    run(f"{prefix}as", *assemble, "-o", "a.o", input=source)
    run(f"{prefix}ld", *link, "-shared", "-o", "lib.so", "a.o")
    ixprobe.scan("lib.so", output="r")
    (entry,) = elf_section(tmp_path / "r")["libraries"]
    assert (entry["machine"], scanned_symbols("r", entry)) == (machine, nm("lib.so"))
    assert [match.size for match in ixprobe.find("ns::data", report="r").matches] == [12]


def test_bad_files_are_skipped_or_gaps_and_never_empty_libraries(rich, tmp_path):
    folder = rich.parent
    (folder / "script.so").write_text("/* GNU ld script */\nGROUP ( libc.so.6 )\n")
    (folder / "empty.so").touch()
    (folder / "cut.so").write_bytes(rich.read_bytes()[:3000])
    os.mkfifo(folder / "fifo.so")
    (folder / "dangling.so").symlink_to("nowhere")
    (folder / "loop.so").symlink_to("loop.so")
    (folder / "up").symlink_to(".")
    (folder / "librich.so").symlink_to(rich.name)
    shutil.copy(rich, os.fsdecode(bytes(folder) + b"/caf\xe9.so"))
    assert cli("scan", folder, "-o", "r").returncode == 0
    section = elf_section(tmp_path / "r")
    assert [os.path.basename(each["path"]) for each in section["libraries"]] == ["caf\\xe9.so", rich.name]
    assert section["libraries"][1]["aliases"] == [str(folder / "librich.so")]
    assert sorted(map(os.path.basename, section["skipped"])) == ["fifo.so", "script.so"]
    reasons = {os.path.basename(gap.subject): gap.reason for gap in ixprobe.show("r").gaps}
    assert reasons.keys() == {"empty.so", "cut.so", "dangling.so", "loop.so"}
    assert "truncated" in reasons["cut.so"] and "loop" in reasons["loop.so"]
    assert cli("scan", folder, "-o", "r", "--strict").returncode == 3
    assert ask("find", "-r", "r", "no_such_name")[0] == 3
    assert ask("find", "-r", "r", "no_such_name", "--library", "librich*")[0] == 1


def test_a_wheel_is_read_as_a_folder(rich, tmp_path):
    with zipfile.ZipFile("demo-1.0-py3-none-any.whl", "w") as wheel:
        wheel.write(rich, "demo/librich.so")
        wheel.writestr("demo/__init__.py", "def strong(text): pass")
    found = ixprobe.find("strong", report="demo-1.0-py3-none-any.whl")
    assert {(match.kind, match.library) for match in found.matches} == {
        ("python", None),
        ("symbol", f"{tmp_path}/demo-1.0-py3-none-any.whl/demo/librich.so"),
    }


def test_wrong_paths_exit_2(tmp_path):
    (tmp_path / "notes.txt").write_text("A note\n")
    (tmp_path / "bad.whl").write_text("no zip")
    assert "no such file" in refusal("scan", "absent.so")
    assert "not an ELF file" in refusal("scan", "notes.txt")
    assert "not a readable wheel" in refusal("scan", "bad.whl")
    assert "did you mean elf" in refusal("scan", "--only", "elv")
    assert "no such program" in refusal("scan", "--python", "/no/python")
    assert not list(tmp_path.glob("reports/*"))


@pytest.mark.parametrize("flags", [["-D"], ["-DC"], ["-DS"], ["-DA"]])
def test_a_dump_gives_the_names_of_its_library(rich, tmp_path, flags):
    (tmp_path / "sym_librich.so.txt").write_text(run("nm", *flags, rich))
    (match,) = ixprobe.find("strong", report="sym_librich.so.txt", exact=True).matches
    assert (match.library, match.version, match.name[:13]) == ("librich.so", "V1", "demo::strong(")
    assert (match.mangled is None) == (flags == ["-DC"])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "  \n\n").encode(),
        lambda text: ("$ nm -D librich.so\nA title line\n" + text).encode(),
    ],
)
def test_a_dump_as_people_save_it(rich, tmp_path, saved):
    text = run("nm", "-D", rich)
    (tmp_path / "lib.txt").write_text(text)
    clean = ixprobe.find(report="lib.txt", kind=["symbol", "import"])
    (tmp_path / "lib.txt").write_bytes(saved(text))
    assert ixprobe.find(report="lib.txt", kind=["symbol", "import"]) == clean


def test_a_utf16_dump_is_named_as_such(rich, tmp_path):
    (tmp_path / "lib.txt").write_text(run("nm", "-D", rich), encoding="utf-16")
    done = cli("find", "-r", "lib.txt", "strong")
    assert done.returncode == 3 and "UTF-16" in done.stderr
