"""The vendor's functions and the ops that the user's Python calls."""

from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import names, uses, values
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.user_code.findings import Needed, Status
from ixprobe.analysis.user_code.project import Project
from ixprobe.findings.lookup import Absent, Lookup, Present
from ixprobe.findings.problem import Site
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Expression


def _as_imported(expression: Expression, module: Definition) -> str | None:
    """The dotted name that the code spells, which is the vendor's public one."""
    expression = model.unguarded(expression)
    if isinstance(expression, model.Import):
        return expression.module
    if isinstance(expression, model.ImportFrom):
        return f"{expression.module}.{expression.name}"
    if isinstance(expression, model.Attribute):
        owner = _as_imported(expression.owner, module)
        return owner and f"{owner}.{expression.name}"
    options: list[Expression] = expression.options if isinstance(expression, model.Either) else []
    if isinstance(expression, model.Name):
        options = [binding.value for binding in module.body.bindings.get(expression.name, ())]
    bound = (each for each in options if not isinstance(model.unguarded(each), model.Name | model.Either))
    return next(filter(None, (_as_imported(each, Definition(kind="module", short_name="")) for each in bound)), None)


def _status(answer: Lookup[object]) -> Status:
    if isinstance(answer, Present):
        return "resolved"
    return "missing" if isinstance(answer, Absent) else "unknown"


def _needed(project: Project, name: str, site: Site) -> Needed | None:
    graph, op = project.graph, ops.from_python_name(name).partition(".")[0]
    if "::" in op:
        is_torchs = op.partition("::")[0] in profiles.tensor_library().builtin_op_namespaces
        return (
            None
            if is_torchs
            else Needed(op, _status(graph.ops.look_up(op)), site, kind="op", nearest=tuple(graph.ops.nearest(op)))
        )
    found = values.live(graph.named(name))
    is_compiled = any(isinstance(each, values.Native) for each in found)
    is_a_frameworks = any(name.partition(".")[0] in each.packages.api for each in profiles.frameworks())
    if any(isinstance(each, values.Class) for each in found) or (is_a_frameworks and not is_compiled):
        return None
    status = _status(names.look_up(graph, name))
    nearest = Diagnosis(graph).similar_names(name) if status == "missing" else []
    return Needed(name, status, site, kind="python", nearest=tuple(nearest))


def find(project: Project) -> Iterator[Needed]:
    seen = set()
    for module in project.checked_modules():
        for scope in uses.scopes_of(project.graph, module):
            for site in scope.frame.definition.body.calls:
                name = _as_imported(site.call.callee, module)
                if name and name not in seen and project.leads_into_the_stack(name):
                    seen.add(name)
                    yield from filter(None, [_needed(project, name, Site(module.file, site.line))])
