"""Reports built in memory, to test the analysis without a compiler, a scan or a child process."""

import dataclasses
import io
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

from ixprobe.probes import python as python_probe

from ixprobe.findings.gap import Gap
from ixprobe.formats.cxx.names import demangle
from ixprobe.report import model, tables
from ixprobe.report.python_modules import Modules
from ixprobe.report.reader import ReportReader

SITE = "/env/lib/python3.11/site-packages"
PYTHON = "/env/bin/python"
_UNKNOWN = model.Fact(None, "not built")


class _MemoryReport(ReportReader):
    def __init__(self, index, sections, files):
        super().__init__(Path(), "memory", index, sections)
        self._files = files

    def read(self, name):
        return self._files[name]

    mapped = read


def _symbol(mangled, role):
    name, at, version = mangled.partition("@")
    readable = demangle(name)
    return name, at + version, role, "func", "global", "0", "" if readable == name else readable


class Stack:
    """Describe a host piece by piece, and then call `report`. The calls can be chained."""

    def __init__(self):
        self._sources, self._tables, self._libraries, self._ops, self._gaps = {}, {}, [], [], []
        self._distributions, self._devices, self._shadows, self._read = [], [], [], []
        self._torch = self._driver = None
        self._library_path = []

    def python(self, modules):
        """Add modules by their dotted names. A name with others below it is a package."""
        self._sources |= {name: dedent(text) for name, text in modules.items()}
        return self

    def package(self, name, version, requires=(), *, in_stack=True, **more):
        module = name.replace("-", "_")
        path = f"{SITE}/{module}-{version}.dist-info"
        more = {"modules": [module], "owns": [module], **more}
        self._distributions.append(model.Installed(name, version, path, requires=list(requires), **more))
        self._read += [name] if in_stack else []
        return self

    def torch(self, version, flavour, runtime=None, requires=()):
        self._torch = model.TorchBuild(version, flavour, runtime, f"{SITE}/torch")
        return self.package("torch", version, requires)

    def library(self, path, exports=(), imports=(), **more):
        """Add a library. A relative path is under site-packages, and a symbol may end in @@VERSION."""
        path = str(Path(SITE, path))
        table = f"elf/{len(self._libraries)}.tsv"
        rows = [*(_symbol(name, "export") for name in exports), *(_symbol(name, "import") for name in imports)]
        self.write_table(table, rows)
        more = {"soname": Path(path).name, "machine": "x86_64", **more}
        self._libraries.append(model.Library(path, table, len(exports), len(imports), **more))
        return self

    def library_path(self, *folders):
        self._library_path += folders
        return self

    def op(self, name, schema, **more):
        self._ops.append(tables.Op(name, "", schema, "live", **more))
        return self

    def card(self, capability="9.0", cuda="12.8", driver="570.86", status=0):
        architecture = "sm_" + capability.replace(".", "")
        self._devices.append(
            model.Device(
                len(self._devices), "nvidia", "NVIDIA Made Up", capability=capability, architecture=architecture
            )
        )
        self._driver = (driver, model.DriverLibrary("/usr/lib/libcuda.so.1", cuda, status))
        return self

    def shadow(self, module, winner, place, **more):
        more = {"lacks": None, **more}
        self._shadows.append(model.Shadow(module, module, winner, place, loser=f"{SITE}/{module}", **more))
        return self

    def gap(self, kind, subject, reason):
        self._gaps.append(Gap("test", kind, subject, reason))
        return self

    def write_table(self, name, rows):
        self._tables[name] = b"".join(tables.encode(rows))

    def _file_of(self, module):
        is_package = "." not in module or any(name.startswith(f"{module}.") for name in self._sources)
        return f"{SITE}/{module.replace('.', '/')}" + ("/__init__.py" if is_package else ".py")

    def _python_section(self):
        """Let the python probe's own code turn the sources into rows."""
        content = {self._file_of(name): text.encode() for name, text in self._sources.items()}
        files = SimpleNamespace(size=lambda path: len(content[path]))
        context = SimpleNamespace(files=files, open=lambda path: io.BytesIO(content[path]))
        tops = {name.partition(".")[0] for name in self._sources}
        read = {
            name: python_probe.rows.read(context, name, self._file_of(name), live=None, packages=tops)
            for name in self._sources
        }
        modules, packages = Modules(rows.module for rows in read.values()), []
        for top in sorted(tops):
            own = {name: rows for name, rows in read.items() if name.partition(".")[0] == top}
            python_probe._write_tables(self, top, own, modules)
            copy = model.Copy(f"{SITE}/{top}", None, wins=True, why="the interpreter's own path")
            packages.append(model.Package(top, [copy], plugin=False, requested=False, modules=len(own), imported=False))
        installed = {*tops, *(module for each in self._distributions for module in each.modules)}
        return model.Python(packages, replaced=[], installed=sorted(installed), switches={})

    def _host_section(self):
        python = model.Interpreter(
            PYTHON, PYTHON, "3.11.7", [".cpython-311-x86_64-linux-gnu.so", ".abi3.so", ".so"], [SITE], ""
        )
        return model.Host(
            os=_UNKNOWN,
            machine=model.Fact("x86_64", ""),
            glibc=model.Fact("2.36", ""),
            libstdcxx=_UNKNOWN,
            container=_UNKNOWN,
            environment={},
            python=dataclasses.replace(python, named=True),
            loader=model.Loader(self._library_path, preload=[], default_folders=["/usr/lib"], cache={}),
        )

    def _devices_section(self):
        version, library = self._driver or (None, None)
        cuda = model.Fact(library and library.cuda, "")
        count = model.Fact(len(self._devices), "")
        return model.Devices(count, model.Fact(version, ""), _UNKNOWN, cuda, {}, self._devices, library)

    def report(self):
        entries = [(library.path, "file", "") for library in self._libraries]
        self.write_table(tables.FILES_TABLE, [*entries, ("/", "walked", "")])
        self.write_table(tables.OPS_TABLE, self._ops)
        markers = {"python_version": "3.11", "sys_platform": "linux"}
        sections = {
            "host": self._host_section(),
            "elf": model.Elf(self._libraries, skipped={}, not_found={}),
            "devices": self._devices_section(),
            "packages": model.Packages(self._distributions, markers, self._torch, self._shadows, self._read, []),
            "python": self._python_section(),
            "ops": model.Ops(live=bool(self._ops), count=len(self._ops), libraries={}),
        }
        summary = model.Summary("host", [], False, None, None, len(self._libraries), 0, 0)
        probes, files = dict.fromkeys(sections, "ok"), dict.fromkeys(self._tables, "")
        index = model.Index(model.FORMAT_VERSION, summary, probes, self._gaps, files, "test", "")
        return _MemoryReport(index, sections, self._tables)
