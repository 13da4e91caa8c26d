"""Faults in Python code: a missing name, module or op, a call that does not fit its callee, or a stub."""

import os
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.findings.problem import Fault
from ixprobe.support.text import with_article


@dataclass(frozen=True, kw_only=True)
class NameFault(Fault):
    """A fault of one dotted Python name or op name."""

    dotted: str
    similar: tuple[str, ...] = field(default=(), compare=False)  # existing names that resemble it, best first

    def name(self) -> str:
        return self.dotted

    def nearest(self) -> list[str]:
        return list(self.similar)

    def to_change(self) -> str | None:
        return self.dotted

    def provider(self) -> str | None:
        return self.to_change()


@dataclass(frozen=True, kw_only=True)
class AbsentAttribute(NameFault):
    """An attribute that a module or class does not have."""

    cause: str = "attribute"

    def summary(self) -> str:
        return f"{self.dotted} does not exist"

    def fix(self) -> str:
        if not self.similar:
            return f"use a version of {self.dotted.partition('.')[0]} that has it, or guard the call with hasattr"
        closest = self.similar[0]
        parent, _, name = closest.rpartition(".")
        if name == self.dotted.rpartition(".")[2]:
            return f"take it from {parent}, which has that name"
        return f"call {closest} if it is what is meant, or guard the call with hasattr"


@dataclass(frozen=True, kw_only=True)
class LostOverride(NameFault):
    """A method that the stack has dropped, so that the user's override of it is never called."""

    cause: str = "attribute"

    def summary(self) -> str:
        return f"{self.dotted} is gone, so the stack no longer calls its override"

    def fix(self) -> str:
        return "override the method that has taken its place"


@dataclass(frozen=True, kw_only=True)
class UndefinedName(NameFault):
    """A name that a module uses without defining or importing it."""

    cause: str = "undefined-name"

    def summary(self) -> str:
        module, _, name = self.dotted.rpartition(".")
        return f"{module} uses the name {name}, and nothing there defines or imports it"

    def fix(self) -> str:
        module, _, name = self.dotted.rpartition(".")
        return f"import or define {name} in {module}"


def remedy_for_import(module: str) -> str:
    """Return the advice for an optional import that did not happen."""
    return f"make `import {module}` work, or turn off the feature that needs it"


@dataclass(frozen=True, kw_only=True)
class SkippedImport(NameFault):
    """A name that is undefined, or None, because the import that binds it did not happen."""

    cause: str = "undefined-name"
    imported: str
    why: str
    remedy: str

    def summary(self) -> str:
        return f"{self.dotted.rpartition('.')[2]} is not set, since {self.imported} was not imported: {self.why}"

    def fix(self) -> str:
        return self.remedy

    def provider(self) -> str | None:
        return self.imported


@dataclass(frozen=True, kw_only=True)
class NotInstalled(NameFault):
    """A module that no installed distribution provides.

    The fix does not guess a distribution, since its name need not match the module's.
    """

    cause: str = "module"
    importer: str | None

    def summary(self) -> str:
        return f"no installed package has the module {self.dotted}"

    def fix(self) -> str:
        if self.importer:
            return f"see in {self.importer}'s instructions which package has {self.dotted}; it declares none"
        return f"install the package that has {self.dotted}, or run the Python that has it"

    def to_change(self) -> str | None:
        return self.importer

    def provider(self) -> str | None:
        return self.dotted


@dataclass(frozen=True, kw_only=True)
class AbsentModule(NameFault):
    """A submodule that the imported copy of its package does not have."""

    cause: str = "module"

    def summary(self) -> str:
        return f"{self.dotted} is absent from the copy that is imported"

    def fix(self) -> str:
        return f"see which copy of {self.dotted.partition('.')[0]} is imported, and reinstall it if it is the right one"


@dataclass(frozen=True, kw_only=True)
class StaleEntryPoint(NameFault):
    """An entry point whose target does not exist."""

    cause: str = "module"
    distribution: str

    def summary(self) -> str:
        return f"an entry point of {self.distribution} names {self.dotted}, which is not there"

    def fix(self) -> str:
        return f"reinstall {self.distribution}, or uninstall it"

    def to_change(self) -> str | None:
        return self.distribution


@dataclass(frozen=True, kw_only=True)
class AbsentOp(NameFault):
    """A torch op that is not registered."""

    cause: str = "op"
    library: str | None  # the path of the library that registers the ops of its namespace

    def summary(self) -> str:
        if self.library:
            return f"{os.path.basename(self.library)} loads without registering {self.dotted}"
        return f"nothing registers {self.dotted}"

    def fix(self) -> str:
        if self.library:
            return "use a build that has the op, or do not call it on this stack"
        return "install a build that has the op, or the vendor's plug-in that replaces it"

    def to_change(self) -> str | None:
        return self.library or Fault.to_change(self)


@dataclass(frozen=True, kw_only=True)
class UnfitCall(NameFault):
    """A call whose arguments do not fit the signature of the function, op or override that it reaches."""

    cause: str = "arguments"
    library: str | None
    stand_in: Literal["override", "patch"] | None = None  # what of the user's takes the call in its place

    def summary(self) -> str:
        if self.stand_in:
            return f"{with_article(self.stand_in)} does not take the arguments of {self.dotted}"
        return f"a call does not fit {self.dotted}"

    def fix(self) -> str:
        if self.stand_in:
            return f"give the {self.stand_in} the parameters of the stack's function"
        return "change the call, or install the versions of both sides that were built together"

    def to_change(self) -> str | None:
        if "::" in self.dotted:  # an op, which is named namespace::name
            return self.library or self.dotted.partition("::")[0]
        return self.dotted


@dataclass(frozen=True, kw_only=True)
class OnlyStub(NameFault):
    """A function without an implementation: it is abstract, only raises, or is an op without a kernel."""

    cause: str = "stub"
    is_abstract: bool = False
    error: str = field(default="NotImplementedError", compare=False)
    library: str | None = None  # for an op, the library that defines it

    def summary(self) -> str:
        if "::" in self.dotted:
            return f"{self.dotted} is defined, and has no kernel for any device"
        if self.is_abstract:
            return f"{self.dotted} is abstract, and a subclass does not implement it"
        return f"{self.dotted} only raises {self.error}, and no other way leads on"

    def fix(self) -> str:
        return "install the plug-in or build that implements it, or choose a class that does"

    def to_change(self) -> str | None:
        return self.library or self.dotted


@dataclass(frozen=True, kw_only=True)
class RaisesOnImport(NameFault):
    """A module whose own code always reaches a `raise` statement."""

    cause: str = "module"
    error: str

    def summary(self) -> str:
        return f"importing {self.dotted} raises {self.error}"

    def fix(self) -> str:
        return "read the line that raises, and meet what it asks for"


@dataclass(frozen=True, kw_only=True)
class LeftOutOfPython(NameFault):
    """A compiled module of the standard library that this Python was built without."""

    cause: str = "module"
    library: str

    def summary(self) -> str:
        return f"this Python was built without its standard module {self.dotted}; pip cannot add it"

    def fix(self) -> str:
        return f"install the development package of {self.library} and build Python again, or use another Python"

    def to_change(self) -> str | None:
        return None
