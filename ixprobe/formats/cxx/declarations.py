"""The functions that a C++ file declares and defines, and the types that it names. No compiler or header is needed."""

import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ixprobe.formats.cxx.preprocess import preprocess

if TYPE_CHECKING:
    from tree_sitter import Node

Scope = tuple[str, ...]

_MACRO = r"\b_*[A-Z][A-Z\d_]{2,}\b"
# A macro from another header, where only an attribute can stand: around a result's type, or after the parameters.
_ATTRIBUTE_MACROS = re.compile(
    rf"{_MACRO}(?=\s+(?:[\w:]+(?:<[^;(){{}}]{{0,200}}>)?[\s*&]+){{1,6}}[\w:]+\s*\()"
    rf"|(?<=[\w*&>])(?<!\bconst)(?<!\bextern)[ \t]+{_MACRO}(?=\s+[\w:]+\s*\()|(?<=\))[ \t]*{_MACRO}(?=\s*;)"
)
_SCOPE_MACRO = re.compile(r"\s*(\w*(?:NAMESPACE|EXTERN_?C|_NS_|DECLS)\w*)(?:\(.*\))?\s*$")
_MODULE = re.compile(r"\bPYBIND11_MODULE\s*\(\s*(\w+)")
_CLASSES = ("class_specifier", "struct_specifier", "union_specifier", "enum_specifier")
_LISTS = ("translation_unit", "declaration_list", "field_declaration_list", "ERROR")
_NOT_IN_A_LIBRARY = re.compile(r"\b(inline|constexpr|consteval|friend)\b")
_DEEPEST = 100


@dataclass(frozen=True)
class Function:
    scope: Scope
    name: str
    parameters: tuple[str, ...]  # as written, without defaults
    returns: str
    line: int
    is_c: bool = False
    is_const: bool = False
    condition: str | None = None  # a test of the preprocessor that the file does not decide

    @property
    def qualified(self) -> str:
        return self.name if self.is_c else "::".join((*self.scope, self.name))


@dataclass
class Unit:
    declared: list[Function] = field(default_factory=list)
    defined: list[Function] = field(default_factory=list)
    aliases: dict[Scope, list[str]] = field(default_factory=dict)  # several, under open tests
    classes: set[Scope] = field(default_factory=set)
    used_namespaces: list[str] = field(default_factory=list)
    python_modules: list[str] = field(default_factory=list)
    unread: dict[int, str] = field(default_factory=dict)  # by line, why


@dataclass(frozen=True)
class _Place:
    scope: Scope = ()
    is_c: bool = False
    in_class: bool = False
    depth: int = 0


def _text(node: "Node | None") -> str:
    return " ".join((node.text or b"").decode(errors="replace").split()) if node else ""


def _between(node: "Node", start: int, end: int) -> str:
    piece = (node.text or b"")[start - node.start_byte : end - node.start_byte]
    return " ".join(piece.decode(errors="replace").split())


def _parts(name: str) -> Scope:
    return tuple(filter(None, name.replace(" ", "").split("::")))


def _inner_declarator(node: "Node") -> "Node | None":
    is_unlabelled = node.type in ("reference_declarator", "parenthesized_declarator", "attributed_declarator")
    return node.child_by_field_name("declarator") or (node.named_children[0] if is_unlabelled else None)


def _function_in(declarator: "Node | None") -> "Node | None":
    """None for a variable, and for a pointer to a function."""
    while declarator and declarator.type != "function_declarator":
        declarator = _inner_declarator(declarator)
    name = declarator and declarator.child_by_field_name("declarator")
    return declarator if name and name.type != "parenthesized_declarator" else None


def _parameter(node: "Node") -> str:
    default = next((child for child in node.children if child.type == "="), None)
    text = _between(node, node.start_byte, default.start_byte if default else node.end_byte)
    return re.sub(r"\[\[.*?\]\]|__attribute__ ?\(\(.*?\)\)", "", text).strip()


def _result(declaration: "Node", function: "Node") -> str:
    trailing = next((child for child in function.children if child.type == "trailing_return_type"), None)
    text = _text(trailing).removeprefix("->") or _between(declaration, declaration.start_byte, function.start_byte)
    return re.sub(r"\b(extern|static|virtual)\b|\[\[.*?\]\]|__attribute__ ?\(\(.*\)\)", "", text).strip()


class _Reader:
    def __init__(self, conditions: dict[int, str]) -> None:
        self.unit, self._conditions = Unit(), conditions

    def _function(self, declaration: "Node", declarator: "Node", place: _Place) -> Function | None:
        written, line = _text(declarator.child_by_field_name("declarator")), declarator.start_point[0] + 1
        listed = declarator.child_by_field_name("parameters")
        if listed is None or re.search(r"<|\boperator\b", written) or not _parts(written):
            return None
        *scope, name = _parts(written)
        parameters = (_parameter(each) for each in listed.children if each.is_named or each.type == "...")
        return Function(
            scope=tuple(scope) if written.startswith("::") else (*place.scope, *scope),
            name=name,
            parameters=tuple(each for each in parameters if each != "void"),
            returns=_result(declaration, declarator),
            line=line,
            is_c=place.is_c and not place.in_class,
            is_const=any(_text(child) == "const" for child in declarator.children),
            condition=self._conditions.get(line),
        )

    def _declaration(self, node: "Node", place: _Place) -> None:
        kind = node.child_by_field_name("type")
        if kind and kind.type in _CLASSES:
            self._class(kind, place)
        for declarator in filter(None, map(_function_in, node.children_by_field_name("declarator"))):
            function = self._function(node, declarator, place)
            before = _between(node, node.start_byte, declarator.start_byte)
            is_local = _NOT_IN_A_LIBRARY.search(before) or (re.search(r"\bstatic\b", before) and not place.in_class)
            is_pure = node.child_by_field_name("default_value") is not None
            is_a_macros_use = kind is None and not place.in_class
            if function and node.type == "function_definition":
                self.unit.defined.append(function)
            elif function and not (is_local or is_pure or is_a_macros_use or node.has_error):
                self.unit.declared.append(function)

    def _class(self, node: "Node", place: _Place) -> None:
        scope, body = (*place.scope, *_parts(_text(node.child_by_field_name("name")))), node.child_by_field_name("body")
        if scope != place.scope:
            self.unit.classes.add(scope)
            if body and node.type != "enum_specifier":
                self.read(body, replace(place, scope=scope, in_class=True))

    def _alias(self, place: _Place, name: str, target: str) -> None:
        self.unit.aliases.setdefault((*place.scope, name), []).append(target)

    def _typedef(self, node: "Node", place: _Place) -> None:
        kind, declarators = node.child_by_field_name("type"), node.children_by_field_name("declarator")
        if kind is None or not declarators:
            return
        base = _between(node, node.start_byte, declarators[0].start_byte).removeprefix("typedef")
        if kind.type in _CLASSES:  # one without a name goes by the typedef's
            base = _text(kind.child_by_field_name("name")) or _text(declarators[0])
            self.unit.classes.add((*place.scope, *_parts(base)))
        for declarator in declarators:
            inner: Node | None = declarator
            while inner and inner.type not in ("type_identifier", "primitive_type"):
                inner = _inner_declarator(inner)
            if inner and _text(inner) != base.strip():
                self._alias(place, _text(inner), f"{base} {_text(declarator)}")

    def _using(self, node: "Node", place: _Place) -> None:
        target = _text(node.named_children[-1])
        if any(child.type == "namespace" for child in node.children):
            self.unit.used_namespaces.append(target)
        else:
            self._alias(place, _parts(target)[-1], target)

    def _note_unread(self, node: "Node") -> None:
        """A function's body declares nothing that matters."""
        head = node.child_by_field_name("declarator") if node.type == "function_definition" else node
        is_a_container = node.child_by_field_name("body") is not None and node.type != "function_definition"
        if head and head.has_error and not is_a_container and node.type not in ("template_declaration", *_LISTS[:3]):
            first = head
            while not first.is_error and any(child.has_error for child in first.children):
                first = next(child for child in first.children if child.has_error)
            self.unit.unread.setdefault(first.start_point[0] + 1, "it does not parse as C++")

    def read(self, node: "Node", place: _Place) -> None:
        place, name, body = (
            replace(place, depth=place.depth + 1),
            node.child_by_field_name("name"),
            node.child_by_field_name("body"),
        )
        self._note_unread(node)
        if place.depth > _DEEPEST:
            self.unit.unread.setdefault(node.start_point[0] + 1, "it nests too deeply")
        elif node.type in _LISTS:
            for child in node.named_children:
                self.read(child, place)
        elif node.type == "namespace_definition" and name and body:  # an unnamed one is the file's own
            self.read(body, replace(place, scope=(*place.scope, *_parts(_text(name)))))
        elif node.type == "linkage_specification" and body:
            self.read(body, replace(place, is_c=_text(node.child_by_field_name("value")) == '"C"'))
        elif node.type in ("declaration", "field_declaration", "function_definition"):
            self._declaration(node, place)
        elif node.type in _CLASSES:
            self._class(node, place)
        elif node.type == "type_definition":
            self._typedef(node, place)
        elif node.type == "alias_declaration":
            self._alias(place, _text(name), _text(node.child_by_field_name("type")))
        elif node.type == "namespace_alias_definition":
            self._alias(place, _text(name), _text(node.named_children[-1]))
        elif node.type == "using_declaration" and node.named_children:
            self._using(node, place)


def read_unit(text: str, *, is_c: bool = False) -> Unit:
    import tree_sitter_cpp
    from tree_sitter import Language, Parser

    prepared = preprocess(text, is_c=is_c)
    reader, lines = _Reader(prepared.conditions), prepared.lines
    for number, line in enumerate(lines, 1):
        macro = _SCOPE_MACRO.match(line) if len(line) < 200 else None
        if macro:
            reader.unit.unread[number] = f"{macro[1]} is defined elsewhere, and may open or close a scope"
            lines[number - 1] = ""
    source = _ATTRIBUTE_MACROS.sub("", "\n".join(lines))
    tree = Parser(Language(tree_sitter_cpp.language())).parse(source.encode())
    reader.read(tree.root_node, _Place(is_c=is_c))
    reader.unit.python_modules = _MODULE.findall(source)
    return reader.unit
