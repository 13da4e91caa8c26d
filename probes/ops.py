"""The ops probe: torch's registry when it can be imported, and what binaries and Python source show."""

from collections import defaultdict
from collections.abc import Iterator

from ixprobe import Probe
from ixprobe.analysis.python.modules import Modules
from ixprobe.formats import op_schemas
from ixprobe.formats.elf.layout import Layout
from ixprobe.report.model import Library, Ops
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import OPS_TABLE, Op
from ixprobe.scanning import workers
from ixprobe.scanning.context import Scan, with_scan
from ixprobe.scanning.stack import importing
from ixprobe.support import paths

_DEFINES_OPS = "5torch7Library4_def"


def _defining_libraries(report: ReportReader) -> list[Library]:
    """Those that call torch to define ops. Torch's own are left to the live registry."""
    linked = [each for each in report.libraries if each.role == "stack" and each.imports and not each.dump]
    others = [each for each in linked if "/torch/lib/" not in each.path and not each.name.startswith("libtorch")]
    return [each for each in others if _DEFINES_OPS.encode() in report.read(each.table)]


def _in_binaries(scan: Scan, report: ReportReader, modules: Modules, served: dict[str, set[str]]) -> Iterator[Op]:
    def read(path: str) -> tuple[set[tuple[str, str, str]], set[str]]:
        with scan.source.open(path) as file:
            return set(op_schemas.schemas(elf := Layout(file))), op_schemas.namespaces(elf)

    called = defaultdict(set)
    for op in modules.using_op:
        namespace, _, name = op.partition("::")
        called[name].add(namespace)
    for path, found in workers.each(read, [each.path for each in _defining_libraries(report)], scan.options.jobs):
        if isinstance(found, workers.Failure):
            scan.gap("import", path, f"its op schemas could not be read: {found.reason}")
            continue
        schemas, namespaces = found
        served[path] |= namespaces
        for name, overload, schema in schemas:
            # A schema lacks its namespace. Among the library's several, the package's own calls tell which it is.
            possible = namespaces if len(namespaces) == 1 else called[name] & namespaces
            if not namespaces:  # stripped: extensions name the namespace after the module
                possible = {each for each in called[name] if each.startswith(paths.module_stem(path))}
            full = f"{next(iter(possible))}::{name}" if len(possible) == 1 and "::" not in name else name
            served[path] |= {full.partition("::")[0]} if "::" in full else set()
            yield Op(full, overload, schema, "binary", path, "", "", "")


def _in_python(modules: Modules) -> dict[tuple[str, str], Op]:
    found: dict[tuple[str, str], Op] = {}
    for name in sorted(name for name, row in modules.rows.items() if row.ops and '"ops":[' in row.outline):
        module = modules.get(name)
        for full, schema, function in module.scope.get("ops", ()) if module else ():
            op, _, overload = full.partition(".")
            known = found.get((op, overload), Op(op, overload, "", "python", "", "", "", ""))
            found[op, overload] = known._replace(schema=known.schema or schema, function=known.function or function)
    return found


def run(scan: Scan) -> Ops | None:
    report, imports = scan.so_far(), scan.once(importing.find)
    for step in {"torch", "<ops>"} & imports.failures.keys():
        scan.gap("import", "torch", imports.failures[step])
    modules, served = Modules.of(report), defaultdict[str, set[str]](set)
    from_python = _in_python(modules)
    live = []
    for name, overload, schema, library, keys, provider in imports.ops or ():
        function = from_python[name, overload].function if (name, overload) in from_python else ""
        live.append(Op(name, overload, schema, "live", library, function, ",".join(keys), provider))
        served[library].add(name.partition("::")[0])
    loaded, registered = set(served), {op.name for op in live}
    served.pop("", None)
    static = [
        *(op for op in _in_binaries(scan, report, modules, served) if op.library not in loaded),
        *from_python.values(),
    ]
    ops = {*live, *(op for op in static if op.name not in registered)}
    if not ops and not served:
        return None
    scan.write_table(OPS_TABLE, ops)
    return Ops(imports.ops is not None, len(ops), {path: sorted(served[path]) for path in sorted(served)})


probe = Probe("ops", with_scan(run), "torch ops: schemas, dispatch keys and providers", after=("elf", "python"))
