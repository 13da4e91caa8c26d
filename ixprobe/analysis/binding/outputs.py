"""The four files of `bind`. Scanned text is quoted for each language, so it stays text."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ixprobe import profiles
from ixprobe.analysis.binding.manifest import Manifest, macro_part
from ixprobe.analysis.binding.result import BINDINGS_VERSION, Binding, Bindings
from ixprobe.findings.verdict import FAILS
from ixprobe.formats.cxx.declare import depends_on_string_abi
from ixprobe.support import yamlio
from ixprobe.support.errors import InputError, describe
from ixprobe.support.scratch import replacing
from ixprobe.support.text import joined, printable

_MARK = "Written by `ixprobe bind`"
_NOTICE = f"{_MARK} (bindings version {BINDINGS_VERSION}). Edit the manifest, not this file."
_STANDARD_HEADERS = {
    "string|basic_string": "string",
    "string_view|basic_string_view": "string_view",
    "shared_ptr|unique_ptr": "memory",
    "function": "functional",
    "pair": "utility",
    "ostream|istream": "iosfwd",
    **{
        name: name
        for name in ("vector", "optional", "tuple", "array", "map", "set", "list", "unordered_map", "complex")
    },
}


def _variables(bindings: Bindings) -> dict[str, str | list[str]]:
    build = bindings.build
    values: dict[str, str | list[str]] = {
        "STACK": build.stack or "",
        "SDK_VERSION": build.sdk_version or "",
        "SDK_ROOT": build.root or "",
        "COMPILER": build.compiler or "",
        "CUTLASS": build.cutlass or "",
        "CXX11_ABI": "" if build.cxx11_abi is None else str(build.cxx11_abi),
        "ARCHITECTURES": build.architectures,
        "CFLAGS": [*build.cflags, *(f"-I{folder}" for folder in build.include_dirs)],
        "DEVICE_FLAGS": build.device_flags,
        "LDFLAGS": build.link_flags,
    }
    for name, binding in bindings.kernels.items():
        values[f"HAVE_{macro_part(name)}"] = str(int(binding.status == "bound"))
        values[f"USE_{macro_part(name)}"] = binding.candidate or ""
    return {f"IXPROBE_{name}": value for name, value in values.items()}


def _shell(bindings: Bindings) -> Iterator[str]:
    yield f"# {_NOTICE}"
    yield '# Lists hold shell-quoted words: eval "c++ $IXPROBE_CFLAGS x.cpp $IXPROBE_LDFLAGS"'
    for name, value in _variables(bindings).items():
        yield f"export {name}={shlex.quote(value if isinstance(value, str) else shlex.join(value))}"


def _cmake_text(text: str) -> str:
    """The one thing that quotes do not stop in a target's property is a generator expression."""
    return re.sub(r'[\\"$;]', r"\\\g<0>", text).replace("\\$<", "\\$<1:\\$><").replace("\n", "\\n")


def _cmake_list(values: list[str]) -> str:
    return '"' + ";".join(map(_cmake_text, values)) + '"'


def _cmake(bindings: Bindings) -> Iterator[str]:
    yield f"# {_NOTICE}"
    for name, value in _variables(bindings).items():
        yield f"set({name} {_cmake_list([value] if isinstance(value, str) else value)})"
    yield "if(TARGET ixprobe::bindings)\n  return()\nendif()"
    yield "add_library(ixprobe::bindings INTERFACE IMPORTED)"
    prefix = "set_property(TARGET ixprobe::bindings"
    folders = ['"${CMAKE_CURRENT_LIST_DIR}"', *(_cmake_list([each]) for each in bindings.build.include_dirs)]
    yield f"{prefix} PROPERTY INTERFACE_INCLUDE_DIRECTORIES {' '.join(folders)})"
    yield f"{prefix} PROPERTY INTERFACE_COMPILE_OPTIONS {_cmake_list(bindings.build.cflags)})"
    for name, binding in bindings.kernels.items():
        target = f"ixprobe::kernel::{name}"
        if binding.link_flags and binding.link_flags[0].startswith("-L"):
            yield f"add_library({target} SHARED IMPORTED)"
            location = _cmake_list([binding.library or ""])
            yield f"set_target_properties({target} PROPERTIES IMPORTED_LOCATION {location})"
        else:
            yield f"add_library({target} INTERFACE IMPORTED)"
            yield f"set_property(TARGET {target} PROPERTY INTERFACE_LINK_LIBRARIES {_cmake_list(binding.link_flags)})"
        yield f"{prefix} APPEND PROPERTY INTERFACE_LINK_LIBRARIES {target})"


def _comment(text: str) -> str:
    """A trailing backslash would swallow the next line."""
    return "// " + printable(text).replace("\\", "/").replace("??", "? ?")


def _kernel_lines(name: str, binding: Binding) -> Iterator[str]:
    yield ""
    yield _comment(joined(", ", f"{name}: {binding.status}", binding.name))
    yield f"#define IXPROBE_HAVE_{macro_part(name)} {int(binding.status == 'bound')}"
    if binding.candidate:
        yield f"#define IXPROBE_USE_{macro_part(name)}_{macro_part(binding.candidate)} 1"
    abi = depends_on_string_abi(binding.name or "")
    if binding.declaration and abi is not None:
        yield f'#if _GLIBCXX_USE_CXX11_ABI != {abi}\n#error "{name} needs -D_GLIBCXX_USE_CXX11_ABI={abi}"\n#endif'
    if binding.declaration or binding.note:
        yield binding.declaration or _comment(binding.note or "")


def _header(bindings: Bindings, manifest: Manifest) -> Iterator[str]:
    declared = " ".join(binding.declaration or "" for binding in bindings.kernels.values())
    standard = [header for names, header in _STANDARD_HEADERS.items() if re.search(rf"std::({names})\b", declared)]
    yield from (f"// {_NOTICE}", "#pragma once", "")
    yield from (f"#include <{header}>" for header in ["cstddef", "cstdint", *standard, *manifest.includes])
    torch = profiles.tensor_library().building
    if re.search(rf"\b({'|'.join(torch.namespaces)})::", declared):
        yield torch.preamble
    for name, binding in bindings.kernels.items():
        yield from _kernel_lines(name, binding)


def _contents(bindings: Bindings, manifest: Manifest) -> dict[str, bytes]:
    stable = {"version": bindings.version, "kernels": bindings.kernels, "build": bindings.build, "gaps": bindings.gaps}
    files = {
        "bindings.yaml": [f"# {_NOTICE}", yamlio.dump(stable).rstrip()],
        "bindings.env": list(_shell(bindings)),
        "bindings.cmake": list(_cmake(bindings)),
        "bindings.h": list(_header(bindings, manifest)),
    }
    return {name: "\n".join([*lines, ""]).encode(errors="surrogateescape") for name, lines in files.items()}


def _refuse_to_replace(path: Path) -> None:
    """Ours say so in their first line."""
    if not os.path.lexists(path):
        return
    if not path.is_file() or _MARK.encode() not in path.read_bytes().partition(b"\n")[0]:
        raise InputError(f"{path} exists, and ixprobe did not write it; move it or choose another -o")


def _update(folder: Path, files: dict[str, bytes], write: bool) -> list[str]:
    """The files that differ. Only those are rewritten, so that builds which depend on the others stay fresh."""
    try:
        paths = {name: folder / name for name in files}
        stale = [
            name
            for name, path in paths.items()
            if not path.is_file() or path.read_bytes().replace(b"\r\n", b"\n") != files[name]
        ]
        if write and stale:
            for name in stale:
                _refuse_to_replace(paths[name])
            folder.mkdir(parents=True, exist_ok=True)
            with ExitStack() as drafts:  # all are written before any takes its place
                for name in stale:
                    drafts.enter_context(replacing(paths[name])).write_bytes(files[name])
    except OSError as error:
        raise InputError(f"cannot write the bindings to {folder}: {describe(error)}") from error
    return stale


def settle(bindings: Bindings, manifest: Manifest, folder: Path, check: bool) -> Bindings:
    stale = _update(folder, _contents(bindings, manifest), write=not check)
    code = bindings.exit_code
    if check and stale:
        code = FAILS.exit_code
    return replace(bindings, stale=stale, exit_code=code, _folder=str(folder.absolute()))
