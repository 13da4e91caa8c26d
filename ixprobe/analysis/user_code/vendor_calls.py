"""List the vendor functions and the ops that the user's Python calls."""

from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import names, uses, values
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.user_code.findings import Needed, Status
from ixprobe.analysis.user_code.project import Project
from ixprobe.findings.lookup import Absent, Lookup, Present
from ixprobe.findings.problem import Site
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Expression


def _imported_name(expression: Expression, module: Definition) -> str | None:
    """Return the dotted name of an expression as the module imports it, or None if it does not come from an import.

    Re-exports are not followed, since the name that the user wrote is the vendor's public one.
    """
    expression = model.unguarded(expression)
    if isinstance(expression, model.Import):
        return expression.module
    if isinstance(expression, model.ImportFrom):
        return f"{expression.module}.{expression.name}"
    if isinstance(expression, model.Attribute):
        owner = _imported_name(expression.owner, module)
        return f"{owner}.{expression.name}" if owner else None
    options: list[Expression] = []
    if isinstance(expression, model.Either):
        options = expression.options
    elif isinstance(expression, model.Name):
        options = [binding.value for binding in module.body.bindings.get(expression.name, ())]
    for option in options:
        if isinstance(model.unguarded(option), model.Name | model.Either):
            continue
        # An empty module binds no names, so only one assignment is followed and a cycle cannot recurse.
        name = _imported_name(option, Definition(kind="module", short_name=""))
        if name:
            return name
    return None


def _status(answer: Lookup[object]) -> Status:
    if isinstance(answer, Present):
        return "resolved"
    return "missing" if isinstance(answer, Absent) else "unknown"


def _needed(project: Project, name: str, site: Site) -> Needed | None:
    """Return the status of a called name; None for a class, a built-in op of torch, or a framework's own Python."""
    graph = project.graph
    op = ops.from_python_name(name).partition(".")[0]
    if "::" in op:
        if op.partition("::")[0] in profiles.tensor_library().builtin_op_namespaces:
            return None
        return Needed(op, _status(graph.ops.look_up(op)), site, kind="op", nearest=tuple(graph.ops.nearest(op)))
    meanings = values.live(graph.named(name))
    if any(isinstance(value, values.Class) for value in meanings):
        return None
    is_compiled = any(isinstance(value, values.Native) for value in meanings)
    is_in_a_framework = any(name.partition(".")[0] in framework.packages.api for framework in profiles.frameworks())
    if is_in_a_framework and not is_compiled:
        return None
    status = _status(names.look_up(graph, name))
    nearest = Diagnosis(graph).similar_names(name) if status == "missing" else []
    return Needed(name, status, site, kind="python", nearest=tuple(nearest))


def _is_guarded(project: Project, scope: uses.Scope, site: model.CallSite, name: str) -> bool:
    """Tell whether a test or a handler lets the code go on without the function that it calls here."""
    leaf = Leaf(name, "missing", error="AttributeError", missing=name)
    edge = uses.edge_at(project.graph, leaf, scope, site.guard, site.line)
    callees = values.live(project.graph.resolver.evaluate(site.call.callee, scope.frame))
    has_a_stand_in = len(callees) > 1 or any(isinstance(value, values.Missing) and value.guarded for value in callees)
    return bool(edge.ruled_out) or has_a_stand_in or scope.guards.below(edge).cover(leaf)


def find(project: Project) -> Iterator[Needed]:
    """Yield each vendor function and op that the checked modules call, with its first call site."""
    first_sites: dict[str, Site] = {}
    unguarded = set()
    for module in project.checked_modules():
        for scope in uses.scopes_of(project.graph, module):
            for site in scope.frame.definition.body.calls:
                name = _imported_name(site.call.callee, module)
                if name and project.leads_into_the_stack(name):
                    first_sites.setdefault(name, Site(module.file, site.line))
                    if not _is_guarded(project, scope, site, name):
                        unguarded.add(name)
    for name, first_site in first_sites.items():
        needed = _needed(project, name, first_site)
        if needed:
            yield replace(needed, is_guarded=name not in unguarded)
