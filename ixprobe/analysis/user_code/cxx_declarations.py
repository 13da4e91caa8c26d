"""Is each function that C++ source declares exported, and with these parameters?"""

import os
from collections import defaultdict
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
from ixprobe.formats.records import Symbol
from ixprobe.profiles import families
from ixprobe.support.text import some


def _may_be_several(parameter: Meant) -> bool:
    """A macro may stand for any number of parameters."""
    return parameter.type.name in parameter.unresolved and parameter.type.name.isupper() and not parameter.type.marks


class _Checker:
    def __init__(self, units: dict[str, Unit], offered: Offered, earlier: Exports | None) -> None:
        self._having_namespaces = list(filter(None, [offered.exports, earlier]))
        self._offered, self._exports = offered, offered.exports
        self._types = Types(units.values(), offered.exports)
        self._defined: dict[str, list[Function]] = defaultdict(list)
        for function in (each for unit in units.values() for each in unit.defined):
            self._defined[function.qualified].append(function)
        self.found = Findings(files=list(units))

    def _parameters(self, function: Function) -> list[Meant]:
        return [self._types.of_parameter(text, function.scope) for text in function.parameters]

    def _is_defined(self, function: Function) -> bool:
        namesakes = self._defined[function.qualified]
        if function.is_c:
            return bool(namesakes)
        ours = [each.type for each in self._parameters(function)]
        return any([each.type for each in self._parameters(other)] == ours for other in namesakes)

    def _is_the_stacks(self, function: Function) -> bool:
        outermost = function.scope[:1]
        if outermost and self._offered.files.target.not_run("elf"):  # any namespace may be
            return True
        if function.is_c or (outermost and any(each.knows(outermost) for each in self._having_namespaces)):
            return True
        # A vendor's namespace counts also in a release that has nothing in it.
        family = families.of_symbol(mangled="", name=function.qualified) if outermost else None
        return family is not None and any(
            families.of_library(each.name) is family for each in self._offered.files.objects
        )

    def _fits(self, function: Function, parameters: list[Meant], export: Export) -> bool | None:
        name = split(export.symbol.name)
        if function.is_c or name.parameters is None:
            return function.is_c and name.parameters is None
        if name.template or ("const" in name.qualifiers) != function.is_const:
            return False
        if len(name.parameters) != len(parameters):
            return None if any(map(_may_be_several, parameters)) else False
        return cxx_types.all_of(map(self._is_same, parameters, name.parameters))

    def _is_same(self, ours: Meant, offered: str) -> bool | None:
        theirs = self._types.of_export(offered)
        if theirs is None:
            return None
        return cxx_types.is_same(ours.type, theirs, ours.unresolved)

    def _symbol(self, function: Function, parameters: list[Meant]) -> Symbol:
        if function.is_c:
            return wanted_symbol(function.name)
        listed = ", ".join(str(each.type) for each in parameters).replace("std::basic_string<char>", "std::string")
        return wanted_symbol(f"{function.qualified}({listed}){' const' if function.is_const else ''}")

    def _as_to_a_header(self, fault: Fault, function: Function, file: str) -> Fault:
        offers = fault.nearest()[:1] if not isinstance(fault, symbols.Nowhere) else []
        declarations = [self._offered.declaration(each, function.returns or "void") for each in offers]
        notes = [f"links: {each}" for each in declarations if each]
        advice = f"in {file}, declare and call the offered function; its result's type is not in the symbol"
        if not offers:
            advice = f"take it out of {file}: use your own code or a fallback in its place, or a stack that has it"
        if not offers and fault.nearest():
            advice = f"if a nearest name is what you mean, declare and call that; else take it out of {file}"
        if function.condition:
            notes.append(f"{function.name} is declared only if {function.condition}")
            fault = replace(fault, severity="unknown")
        return replace(fault, notes=tuple(notes), advice=advice)

    def _lost_scope(self, function: Function, site: Site, unit: Unit) -> list[Gap]:
        """What did not parse may have opened a namespace, or closed one."""
        name = function.qualified.rpartition("::")[2]
        if any(line < function.line for line in unit.unread) and self._exports.holding(f"::{name}("):
            why = "an export has its name, and its namespace is not certain after a line that does not parse"
            return [Gap("check", "fact", f"{function.qualified} ({os.path.basename(site.path)}:{site.line})", why)]
        return []

    def _judged(self, function: Function, site: Site, unit: Unit) -> Needed:
        parameters = self._parameters(function)
        symbol = self._symbol(function, parameters)
        needed = Needed(symbol.name, "unknown", site, mangled=symbol.mangled, returns=function.returns)
        if function.is_c:
            needed = replace(needed, c_parameters=", ".join(function.parameters))
        namesakes = self._exports.named(split(symbol.name))
        answers = [self._fits(function, parameters, each) for each in namesakes]
        if True in answers:
            export = preferred([each for each, fits in zip(namesakes, answers, strict=True) if fits])
            return replace(
                needed,
                status="resolved",
                name=export.symbol.name,
                mangled=export.symbol.mangled,
                library=export.library.path,
            )
        gaps = self._offered.gaps_hiding(symbol)
        if not namesakes:
            gaps += self._lost_scope(function, site, unit)
        if None in answers:
            unresolved = some(sorted({name for each in parameters for name in each.unresolved})) or "a parameter"
            why = f"it exists, but what {unresolved} stands for is not in the named files"
            gaps = [Gap("check", "fact", f"{function.qualified} ({os.path.basename(site.path)}:{site.line})", why)]
        if gaps:
            self.found.blocking_gaps |= dict.fromkeys(gaps, site.path)
            return replace(needed, nearest=tuple(each.symbol.name for each in namesakes[:3]))
        fault = self._offered.fault_of(symbol, site)
        self.found.faults.append(self._as_to_a_header(fault, function, os.path.basename(site.path)))
        return replace(needed, status="missing", nearest=tuple(fault.nearest()))

    def check(self, path: str, unit: Unit) -> None:
        for line, why in unit.unread.items():
            self.found.blocking_gaps[Gap("check", "module", f"{path}:{line}", why)] = path
        for function in unit.declared:
            if self._is_defined(function):
                continue
            if self._is_the_stacks(function):
                self.found.needed.append(self._judged(function, Site(path, function.line), unit))
            else:
                self.found.outside.add(f"{function.scope[0]}::" if function.scope else "global C++ functions")


def check(units: dict[str, Unit], offered: Offered, earlier: Exports | None = None) -> Findings:
    """The files are taken together: one may define, or give a typedef for, what another declares."""
    checker = _Checker(units, offered, earlier)
    for path, unit in units.items():
        checker.check(path, unit)
    return checker.found
