"""Write the files of `bind`: bindings.yaml, bindings.env, bindings.cmake and bindings.h.

Text from a scan is escaped for each language, so that it is never read as code.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ixprobe import profiles
from ixprobe.analysis.binding import output_folder
from ixprobe.analysis.binding.generation.files import Generated
from ixprobe.analysis.binding.manifest import Manifest, macro_part
from ixprobe.analysis.binding.result import BINDINGS_VERSION, Binding, Bindings
from ixprobe.findings.verdict import FAILS
from ixprobe.formats.cxx.declare import depends_on_string_abi
from ixprobe.support import yamlio
from ixprobe.support.text import joined, printable

NOTICE = f"{output_folder.MARK} (bindings version {BINDINGS_VERSION}). Edit the manifest, not this file."
# The header that declares each class in std. A key is a regular expression.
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
    """Return the variables that bindings.env and bindings.cmake both define."""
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


def _env_lines(bindings: Bindings) -> Iterator[str]:
    """Yield the lines of bindings.env, a script for a shell to source."""
    yield f"# {NOTICE}"
    yield '# Lists hold shell-quoted words: eval "c++ $IXPROBE_CFLAGS x.cpp $IXPROBE_LDFLAGS"'
    for name, value in _variables(bindings).items():
        text = value if isinstance(value, str) else shlex.join(value)
        yield f"export {name}={shlex.quote(text)}"


def _escape_for_cmake(text: str) -> str:
    """Escape text for a quoted CMake argument."""
    escaped = re.sub(r'[\\"$;]', r"\\\g<0>", text)
    # In a target's property, `$<` starts a generator expression even when escaped. `$<1:$>` gives a plain `$`.
    escaped = escaped.replace("\\$<", "\\$<1:\\$><")
    return escaped.replace("\n", "\\n")


def _cmake_list(values: list[str]) -> str:
    """Return the values as one quoted CMake list."""
    return '"' + ";".join(map(_escape_for_cmake, values)) + '"'


def _cmake_lines(bindings: Bindings) -> Iterator[str]:
    """Yield the lines of bindings.cmake: the variables, an imported target for each kernel, and one for them all."""
    yield f"# {NOTICE}"
    for name, value in _variables(bindings).items():
        items = [value] if isinstance(value, str) else value
        yield f"set({name} {_cmake_list(items)})"
    # CMake refuses to define a target twice, and the file may be included more than once.
    yield "if(TARGET ixprobe::bindings)\n  return()\nendif()"
    yield "add_library(ixprobe::bindings INTERFACE IMPORTED)"
    prefix = "set_property(TARGET ixprobe::bindings"
    folders = ['"${CMAKE_CURRENT_LIST_DIR}"', *(_cmake_list([folder]) for folder in bindings.build.include_dirs)]
    yield f"{prefix} PROPERTY INTERFACE_INCLUDE_DIRECTORIES {' '.join(folders)})"
    yield f"{prefix} PROPERTY INTERFACE_COMPILE_OPTIONS {_cmake_list(bindings.build.cflags)})"
    for name, binding in bindings.kernels.items():
        target = f"ixprobe::kernel::{name}"
        if binding.link_flags and binding.link_flags[0].startswith("-L"):  # the library's folder is known
            yield f"add_library({target} SHARED IMPORTED)"
            location = _cmake_list([binding.library or ""])
            yield f"set_target_properties({target} PROPERTIES IMPORTED_LOCATION {location})"
        else:
            yield f"add_library({target} INTERFACE IMPORTED)"
            yield f"set_property(TARGET {target} PROPERTY INTERFACE_LINK_LIBRARIES {_cmake_list(binding.link_flags)})"
        yield f"{prefix} APPEND PROPERTY INTERFACE_LINK_LIBRARIES {target})"


def _cxx_comment(text: str) -> str:
    """Return the text as a one-line C++ comment."""
    # A trailing backslash, or its trigraph `??/`, would continue the comment on the next line.
    return "// " + printable(text).replace("\\", "/").replace("??", "? ?")


def _kernel_lines(name: str, binding: Binding) -> Iterator[str]:
    """Yield one kernel's part of bindings.h: its macros, a check of the string ABI, and its declaration."""
    yield ""
    yield _cxx_comment(joined(", ", f"{name}: {binding.status}", binding.name))
    yield f"#define IXPROBE_HAVE_{macro_part(name)} {int(binding.status == 'bound')}"
    if binding.candidate:
        yield f"#define IXPROBE_USE_{macro_part(name)}_{macro_part(binding.candidate)} 1"
    abi = depends_on_string_abi(binding.name or "")
    if binding.declaration and abi is not None:
        yield f'#if _GLIBCXX_USE_CXX11_ABI != {abi}\n#error "{name} needs -D_GLIBCXX_USE_CXX11_ABI={abi}"\n#endif'
    if binding.declaration:
        yield binding.declaration
    elif binding.note:
        yield _cxx_comment(binding.note)


def _header_lines(bindings: Bindings, manifest: Manifest) -> Iterator[str]:
    """Yield the lines of bindings.h: the includes that the declarations need, and then each kernel's part."""
    declared = " ".join(binding.declaration or "" for binding in bindings.kernels.values())
    standard = [header for names, header in _STANDARD_HEADERS.items() if re.search(rf"std::({names})\b", declared)]
    yield from (f"// {NOTICE}", "#pragma once", "")
    yield from (f"#include <{header}>" for header in ["cstddef", "cstdint", *standard, *manifest.includes])
    torch = profiles.tensor_library().building
    if re.search(rf"\b({'|'.join(torch.namespaces)})::", declared):
        yield torch.preamble
    for name, binding in bindings.kernels.items():
        yield from _kernel_lines(name, binding)


def _file_contents(bindings: Bindings, manifest: Manifest) -> dict[str, bytes]:
    """Return the content of each generated file, by file name."""
    stored_fields = {
        "version": bindings.version,
        "kernels": bindings.kernels,
        "build": bindings.build,
        "gaps": bindings.gaps,
    }
    files = {
        "bindings.yaml": [f"# {NOTICE}", yamlio.dump(stored_fields).rstrip()],
        "bindings.env": list(_env_lines(bindings)),
        "bindings.cmake": list(_cmake_lines(bindings)),
        "bindings.h": list(_header_lines(bindings, manifest)),
    }
    return {name: "\n".join([*lines, ""]).encode(errors="surrogateescape") for name, lines in files.items()}


def _only_predates_verify(path: Path, content: bytes) -> bool:
    """Tell whether a file lacks only what `verify` fills in. Until then, stored bindings stay fresh without it."""
    if not path.exists():
        return path.name == "bindings.py"
    return not output_folder.is_stale(path, content.replace(b"    verified: false\n    limits: null\n", b""))


def settle(
    bindings: Bindings, manifest: Manifest, folder: Path, check: bool, python: Generated | None = None
) -> Bindings:
    """Write the generated files to `folder`, and return the bindings with the names of those that were stale.

    With `check`, nothing is written, and a stale file makes the exit code a failure.
    """
    files = _file_contents(bindings, manifest)
    if python:
        files |= python.files
        bindings = replace(bindings, warnings=[*bindings.warnings, *python.warnings])
    stale = output_folder.update(folder, files, write=not check, with_plugin=python is not None)
    if check and not any(kernel.verified for kernel in bindings.kernels.values()):
        stale = [name for name in stale if not _only_predates_verify(folder / name, files.get(name, b""))]
    code = bindings.exit_code
    if check and stale:
        code = FAILS.exit_code
    return replace(bindings, stale=stale, exit_code=code, _folder=str(folder.absolute()))
