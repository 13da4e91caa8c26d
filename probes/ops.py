"""The ops probe: torch ops from torch's own registry where it can be imported, and from binaries and Python source."""

from collections import defaultdict
from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.report import store
from ixprobe.report.model import CompiledLibrary, Native, Ops
from ixprobe.report.tables import OPS_TABLE, Op
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack import importing
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths
from ixprobe.support.text import count


class _Collector:
    """A reader of the three sources of ops, which records what it could not read as gaps."""

    def __init__(self, context: StackContext) -> None:
        self._context = context
        self._report = self._context.report_so_far()
        self._modules = store.python_modules(self._report)
        self.library_namespaces: dict[str, set[str]] = defaultdict(set)  # the op namespaces of each library
        self.unread_namespaces: dict[str, list[str]] = {}  # by module or library, those with ops that were not read

    def in_python(self) -> dict[tuple[str, str], Op]:
        """Return the ops that Python source registers, by name and overload. Repeated registrations merge."""
        ops: dict[tuple[str, str], Op] = {}
        for registered in self._modules.registrations.values():
            for full_name, schema, function in registered.ops:
                name, _, overload = full_name.partition(".")
                known = ops.get((name, overload), Op(name=name, overload=overload, schema="", evidence="python"))
                ops[name, overload] = known._replace(schema=known.schema or schema, function=known.function or function)
        return ops

    def note_computed_names(self) -> None:
        """Record a gap for each module that registers ops under names that it computes at run time."""
        for module, registered in self._modules.registrations.items():
            namespaces = registered.unread
            if not namespaces or paths.is_within(module, profiles.PLUGIN_PACKAGE):  # ours names its ops in plain text
                continue
            self._context.gap(module, "it registers ops under names that it computes", kind="ops")
            if all(namespaces):  # otherwise even a namespace is unknown
                self.unread_namespaces[module] = sorted(set(namespaces))

    def live(self, from_python: dict[tuple[str, str], Op]) -> Iterator[Op]:
        """Yield the ops in the imported torch's registry, each with its Python function if source shows one."""
        for name, overload, schema, library, keys, provider in self._context.imports.ops or ():
            op = Op(name, overload, schema, "live", library=library, dispatch_keys=",".join(keys), provider=provider)
            if (name, overload) in from_python:
                op = op._replace(function=from_python[name, overload].function)
            if library:
                self.library_namespaces[library].add(name.partition("::")[0])
            yield op

    def _note_unread(self, library: CompiledLibrary) -> None:
        """Record a gap if a library has op definitions that the native probe could not understand."""
        unread = library.unread_ops
        if not unread:
            return
        why = f"{count(len(unread), 'place')} where it defines ops could not be understood"
        self._context.gap(library.path, why, kind="ops")
        if None not in unread:
            self.unread_namespaces[library.path] = sorted(set(filter(None, unread)))

    def _is_out_of_focus(self, path: str) -> bool:
        """Tell whether the native probe skipped a library only because it cannot matter to the logged error."""
        native = self._report.section(Native)
        was_tried = native is not None and path in native.not_read
        return self._context.options.focus is not None and not was_tried and not self._report.not_run("native")

    def in_binaries(self) -> Iterator[Op]:
        """Yield the ops in the machine code of the libraries that the import did not load. Call `live` first."""
        report = self._report
        not_loaded = [library.path for library in report.op_registrars() if library.path not in self.library_namespaces]
        for path in not_loaded:
            if path not in report.compiled and self._is_out_of_focus(path):
                continue  # it does not hold the name of the error's op
            if path not in report.compiled:
                self._context.gap(path, f"it registers ops, and {report.why_not_disassembled(path)}", kind="ops")
                continue
            self._note_unread(report.compiled[path])
            self.library_namespaces[path].update(report.compiled[path].op_namespaces)
            for row in report.offers(path):
                if row.kind == "op":
                    yield Op(row.name, row.position, row.signature, "binary", library=path)


def run(context: StackContext) -> Ops | None:
    """Write the table of ops, or return None if there is no sign of any. torch's registry wins over the others."""
    imports = context.imports
    torch = profiles.tensor_library().package
    if torch in imports.failures:
        context.gap(torch, imports.failures[torch], kind="import")
    elif importing.REPORT_OPS in imports.failures:
        context.gap(f"{torch}'s list of ops", imports.failures[importing.REPORT_OPS], kind="import")
    collector = _Collector(context)
    collector.note_computed_names()
    from_python = collector.in_python()
    live = list(collector.live(from_python))
    registered = {op.name for op in live}
    static = [*collector.in_binaries(), *from_python.values()]
    ops = {*live, *(op for op in static if op.name not in registered)}
    if not (ops or collector.library_namespaces or collector.unread_namespaces):
        return None
    context.write_table(OPS_TABLE, ops)
    return Ops(
        live=imports.ops is not None,
        count=len(ops),
        libraries={path: sorted(namespaces) for path, namespaces in sorted(collector.library_namespaces.items())},
        unread_namespaces=dict(sorted(collector.unread_namespaces.items())),
    )


probe = Probe("ops", run, "torch ops: schemas, dispatch keys and providers", after=("elf", "native", "python"))
