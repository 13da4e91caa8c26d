"""The ops probe: torch's registry when it can be imported, and what binaries and Python source show."""

from collections import defaultdict
from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.report import store
from ixprobe.report.model import CompiledLibrary, Native, Ops
from ixprobe.report.tables import OPS_TABLE, Op
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack import importing
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support.text import count


class _Collector:
    def __init__(self, context: StackContext) -> None:
        self._context = context
        self._report = self._context.report_so_far()
        self._modules = store.python_modules(self._report)
        self.served: dict[str, set[str]] = defaultdict(set)
        self.unread_namespaces: dict[str, list[str]] = {}

    def in_python(self) -> dict[tuple[str, str], Op]:
        found: dict[tuple[str, str], Op] = {}
        for registered in self._modules.registrations.values():
            for full, schema, function in registered.ops:
                name, _, overload = full.partition(".")
                known = found.get((name, overload), Op(name=name, overload=overload, schema="", evidence="python"))
                found[name, overload] = known._replace(
                    schema=known.schema or schema, function=known.function or function
                )
        return found

    def note_computed_names(self) -> None:
        for module, registered in self._modules.registrations.items():
            namespaces = registered.unread
            if not namespaces:
                continue
            self._context.gap(module, "it registers ops under names that it computes", kind="ops")
            if all(namespaces):
                self.unread_namespaces[module] = sorted(set(namespaces))

    def live(self, from_python: dict[tuple[str, str], Op]) -> Iterator[Op]:
        for name, overload, schema, library, keys, provider in self._context.imports.ops or ():
            op = Op(name, overload, schema, "live", library=library, dispatch_keys=",".join(keys), provider=provider)
            if (name, overload) in from_python:
                op = op._replace(function=from_python[name, overload].function)
            if library:
                self.served[library].add(name.partition("::")[0])
            yield op

    def _note_unread(self, library: CompiledLibrary) -> None:
        unread = library.unread_ops
        if not unread:
            return
        why = f"{count(len(unread), 'place')} where it defines ops could not be understood"
        self._context.gap(library.path, why, kind="ops")
        if None not in unread:
            self.unread_namespaces[library.path] = sorted(set(filter(None, unread)))

    def _is_out_of_focus(self, path: str) -> bool:
        native = self._report.section(Native)
        was_tried = native is not None and path in native.not_read
        return self._context.options.focus is not None and not was_tried and not self._report.not_run("native")

    def in_binaries(self) -> Iterator[Op]:
        """Of the libraries that the import did not load."""
        report = self._report
        for path in [each.path for each in report.op_registrars() if each.path not in self.served]:
            if path not in report.compiled and self._is_out_of_focus(path):
                continue  # it does not hold the name of the error's op
            if path not in report.compiled:
                self._context.gap(path, f"it registers ops, and {report.why_not_disassembled(path)}", kind="ops")
                continue
            self._note_unread(report.compiled[path])
            self.served[path].update(report.compiled[path].op_namespaces)
            for row in report.offers(path):
                if row.kind == "op":
                    yield Op(row.name, row.position, row.signature, "binary", library=path)


def run(context: StackContext) -> Ops | None:
    imports, torch = context.imports, profiles.tensor_library().package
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
    if not (ops or collector.served or collector.unread_namespaces):
        return None
    context.write_table(OPS_TABLE, ops)
    return Ops(
        live=imports.ops is not None,
        count=len(ops),
        libraries={path: sorted(served) for path, served in sorted(collector.served.items())},
        unread_namespaces=dict(sorted(collector.unread_namespaces.items())),
    )


probe = Probe("ops", run, "torch ops: schemas, dispatch keys and providers", after=("elf", "native", "python"))
