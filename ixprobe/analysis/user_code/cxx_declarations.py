"""Check that the stack exports each function that C++ source declares, with the declared parameters."""

import os
from collections import Counter, defaultdict
from dataclasses import replace

from ixprobe.analysis.causes import symbols
from ixprobe.analysis.lookups.exports import Export, Exports, wanted_symbol
from ixprobe.analysis.user_code import cxx_types
from ixprobe.analysis.user_code.cxx_types import Meant, Types
from ixprobe.analysis.user_code.findings import Findings, Needed
from ixprobe.analysis.user_code.symbols import Offered, preferred
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.cxx.declarations import Function, Unit
from ixprobe.formats.cxx.names import split
from ixprobe.formats.cxx.types import Type
from ixprobe.formats.records import Symbol
from ixprobe.profiles import families
from ixprobe.support.text import some

SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip")


def _may_be_several(parameter: Meant) -> bool:
    """Tell whether the parameter looks like an unknown macro, which may expand to any number of parameters."""
    return parameter.type.name in parameter.unresolved and parameter.type.name.isupper() and not parameter.type.marks


def _gap_at(function: Function, site: Site, why: str) -> Gap:
    return Gap("check", "fact", f"{function.qualified} ({os.path.basename(site.path)}:{site.line})", why)


class _Checker:
    """The check of a set of C++ files, and its findings so far."""

    def __init__(self, units: dict[str, Unit], offered: Offered, earlier: Exports | None) -> None:
        self._offered = offered
        self._exports = offered.exports
        self._namespace_sources = [offered.exports]  # the exports that show which namespaces are the stack's
        if earlier:
            self._namespace_sources.append(earlier)
        self._types = Types(units.values(), offered.exports)
        self._defined: dict[str, list[Function]] = defaultdict(list)
        for unit in units.values():
            for function in unit.defined:
                self._defined[function.qualified].append(function)
        self._words = sum((unit.words for unit in units.values()), Counter[str]())
        self._declared = Counter(function.name for unit in units.values() for function in unit.declared)
        self.findings = Findings(files=list(units))

    def _is_never_used(self, function: Function, site: Site, unit: Unit) -> bool:
        """Tell whether a source file only declares a function. What a header declares is for files that we lack."""
        is_source = bool(unit.defined or unit.python_modules) and site.path.lower().endswith(SOURCE_SUFFIXES)
        return is_source and self._words[function.name.rpartition("::")[2]] == self._declared[function.name]

    def _parameters(self, function: Function) -> list[Meant]:
        """Return the function's parameter types, with typedefs and aliases resolved."""
        return [self._types.of_parameter(text, function.scope) for text in function.parameters]

    def _parameter_types(self, function: Function) -> list[Type]:
        return [parameter.type for parameter in self._parameters(function)]

    def _is_defined(self, function: Function) -> bool:
        """Tell whether the user's own files define the declared function."""
        namesakes = self._defined[function.qualified]
        if function.is_c:  # C has no overloads
            return bool(namesakes)
        declared_types = self._parameter_types(function)
        return any(self._parameter_types(namesake) == declared_types for namesake in namesakes)

    def _belongs_to_stack(self, function: Function) -> bool:
        """Tell whether the stack is expected to export the function: it has C linkage, or is in a stack namespace."""
        if function.is_c:
            return True
        outermost = function.scope[:1]
        if not outermost:
            return False
        if self._offered.files.target.not_run("elf"):  # no library was read, so any namespace may be the stack's
            return True
        if any(exports.knows(outermost) for exports in self._namespace_sources):
            return True
        # A vendor's namespace counts even in a release that has nothing in it.
        family = families.of_symbol(mangled="", name=function.qualified)
        if family is None:
            return False
        return any(families.of_library(binary.name) is family for binary in self._offered.files.objects)

    def _fits(self, function: Function, parameters: list[Meant], export: Export) -> bool | None:
        """Tell whether the declaration would link to the export; None if that depends on an unresolved type."""
        name = split(export.symbol.name)
        if function.is_c or name.parameters is None:
            return function.is_c and name.parameters is None
        if name.template or ("const" in name.qualifiers) != function.is_const:
            return False
        if len(name.parameters) != len(parameters):
            return None if any(map(_may_be_several, parameters)) else False
        return cxx_types.all_of(map(self._is_same, parameters, name.parameters))

    def _is_same(self, declared: Meant, offered: str) -> bool | None:
        """Tell whether a declared parameter has the type of an export's parameter; None if that is uncertain."""
        offered_type = self._types.of_export(offered)
        if offered_type is None:
            return None
        return cxx_types.is_same(declared.type, offered_type, declared.unresolved)

    def _symbol(self, function: Function, parameters: list[Meant]) -> Symbol:
        """Return the symbol that a call of the declared function would import."""
        if function.is_c:
            return wanted_symbol(function.name)
        listed = ", ".join(str(parameter.type) for parameter in parameters)
        listed = listed.replace("std::basic_string<char>", "std::string")
        qualifier = " const" if function.is_const else ""
        return wanted_symbol(f"{function.qualified}({listed}){qualifier}")

    def _add_header_advice(self, fault: Fault, function: Function, file: str) -> Fault:
        """Reword a missing symbol's fix as a change to the source file, with a declaration that would link."""
        nearest = fault.nearest()
        notes = []
        if not nearest:
            advice = f"take it out of {file}: use your own code or a fallback in its place, or a stack that has it"
        elif isinstance(fault, symbols.Nowhere):  # the nearest names are only similar
            advice = f"if a nearest name is what you mean, declare and call that; else take it out of {file}"
        else:
            advice = f"in {file}, declare and call the offered function; its result's type is not in the symbol"
            declaration = self._offered.declaration(nearest[0], function.returns or "void")
            if declaration:
                notes.append(f"links: {declaration}")
        if function.condition:
            notes.append(f"{function.name} is declared only if {function.condition}")
            fault = replace(fault, severity="unknown")
        return replace(fault, notes=tuple(notes), advice=advice)

    def _uncertain_scope_gaps(self, function: Function, site: Site, unit: Unit) -> list[Gap]:
        """Return a gap if an earlier line did not parse, and some namespace exports a function of this name.

        That line may have opened or closed a namespace, so the declaration's scope is uncertain.
        """
        name = function.qualified.rpartition("::")[2]
        if any(line < function.line for line in unit.unread) and self._exports.holding(f"::{name}("):
            why = "an export has its name, and its namespace is not certain after a line that does not parse"
            return [_gap_at(function, site, why)]
        return []

    def _check_function(self, function: Function, site: Site, unit: Unit) -> Needed:
        """Look up one declared function, record its fault or gaps, and return its status."""
        parameters = self._parameters(function)
        symbol = self._symbol(function, parameters)
        needed = Needed(symbol.name, "unknown", site, mangled=symbol.mangled, returns=function.returns)
        is_never_used = self._is_never_used(function, site, unit)
        needed = replace(needed, is_guarded=is_never_used or bool(function.condition))
        if function.is_c:
            needed = replace(needed, c_parameters=", ".join(function.parameters))
        namesakes = self._exports.named(split(symbol.name))
        answers = [self._fits(function, parameters, export) for export in namesakes]
        if True in answers:
            export = preferred([export for export, fits in zip(namesakes, answers, strict=True) if fits])
            return replace(
                needed,
                status="resolved",
                name=export.symbol.name,
                mangled=export.symbol.mangled,
                library=export.library.path,
            )
        gaps = self._offered.gaps_hiding(symbol)
        if not namesakes:
            gaps += self._uncertain_scope_gaps(function, site, unit)
        if None in answers:
            names: set[str] = set()
            for parameter in parameters:
                names |= parameter.unresolved
            unresolved = some(sorted(names)) or "a parameter"
            why = f"it exists, but what {unresolved} stands for is not in the named files"
            gaps = [_gap_at(function, site, why)]
        if gaps:
            self.findings.blocking_gaps |= dict.fromkeys(gaps, site.path)
            return replace(needed, nearest=tuple(export.symbol.name for export in namesakes[:3]))
        fault = self._offered.fault_of(symbol, site)
        advised = self._add_header_advice(fault, function, os.path.basename(site.path))
        if is_never_used:
            advised = replace(
                advised, severity="warning", notes=(*advised.notes, "nothing calls it, so the file links")
            )
        self.findings.faults.append(advised)
        return replace(needed, status="missing", nearest=tuple(fault.nearest()))

    def check(self, path: str, unit: Unit) -> None:
        """Check each function that one file declares and that none of the files defines."""
        for line, why in unit.unread.items():
            self.findings.blocking_gaps[Gap("check", "module", f"{path}:{line}", why)] = path
        for function in unit.declared:
            if self._is_defined(function):
                continue
            if self._belongs_to_stack(function):
                self.findings.needed.append(self._check_function(function, Site(path, function.line), unit))
            else:
                self.findings.outside.add(f"{function.scope[0]}::" if function.scope else "global C++ functions")


def check(units: dict[str, Unit], offered: Offered, earlier: Exports | None = None) -> Findings:
    """Check the declarations in C++ files, given by path, against the stack's exports.

    The files are checked together: one may define a function, or give a typedef, that another declares or uses.
    A namespace of the `earlier` stack also counts as this stack's.
    """
    checker = _Checker(units, offered, earlier)
    for path, unit in units.items():
        checker.check(path, unit)
    return checker.findings
