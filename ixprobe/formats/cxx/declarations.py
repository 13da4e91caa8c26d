"""Read the functions and type names that a C or C++ file declares and defines. No compiler or header is needed."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ixprobe.formats.cxx.preprocess import preprocess

if TYPE_CHECKING:
    from tree_sitter import Node

Scope = tuple[str, ...]

_MACRO = r"\b_*[A-Z][A-Z\d_]{2,}\b"
# A macro from another header, where only an attribute can stand: around the return type, or after the parameters.
_ATTRIBUTE_MACROS = re.compile(
    rf"{_MACRO}(?=\s+(?:[\w:]+(?:<[^;(){{}}]{{0,200}}>)?[\s*&]+){{1,6}}[\w:]+\s*\()"
    rf"|(?<=[\w*&>])(?<!\bconst)(?<!\bextern)[ \t]+{_MACRO}(?=\s+[\w:]+\s*\()|(?<=\))[ \t]*{_MACRO}(?=\s*;)"
)
# A line with only a macro such as BEGIN_NAMESPACE or EXTERN_C_END.
_SCOPE_MACRO = re.compile(r"\s*(\w*(?:NAMESPACE|EXTERN_?C|_NS_|DECLS)\w*)(?:\(.*\))?\s*$")
_MODULE = re.compile(r"\bPYBIND11_MODULE\s*\(\s*(\w+)")
# Node types of tree-sitter's C++ grammar.
_CLASSES = ("class_specifier", "struct_specifier", "union_specifier", "enum_specifier")
_DECLARATION_LISTS = ("translation_unit", "declaration_list", "field_declaration_list")
_NOT_IN_A_LIBRARY = re.compile(r"\b(inline|constexpr|consteval|friend)\b")
_MAX_DEPTH = 100


@dataclass(frozen=True)
class Function:
    """A function's declaration or definition in a source file."""

    scope: Scope
    name: str
    parameters: tuple[str, ...]  # as written, without defaults
    returns: str
    line: int
    is_c: bool = False  # whether it has C linkage, and so no mangled name
    is_const: bool = False
    condition: str | None = None  # the enclosing #if condition that the file alone does not decide

    @property
    def qualified(self) -> str:
        return self.name if self.is_c else "::".join((*self.scope, self.name))


@dataclass
class Unit:
    """Everything that was read from one source file."""

    declared: list[Function] = field(default_factory=list)
    defined: list[Function] = field(default_factory=list)
    aliases: dict[Scope, list[str]] = field(default_factory=dict)  # several targets under undecided #if conditions
    classes: set[Scope] = field(default_factory=set)
    used_namespaces: list[str] = field(default_factory=list)
    python_modules: list[str] = field(default_factory=list)  # the names given to PYBIND11_MODULE
    words: Counter[str] = field(default_factory=Counter)  # how often each identifier occurs in its code
    unread: dict[int, str] = field(default_factory=dict)  # the reason that a line was not understood, by number


@dataclass(frozen=True)
class _Context:
    """The surroundings of a syntax node."""

    scope: Scope = ()
    is_c: bool = False
    in_class: bool = False
    depth: int = 0


def _text(node: "Node | None") -> str:
    """Return a node's source text with whitespace collapsed; an empty string for None."""
    if not node:
        return ""
    return " ".join((node.text or b"").decode(errors="replace").split())


def _text_between(node: "Node", start: int, end: int) -> str:
    """Return the part of a node's text between two byte offsets in the file, with whitespace collapsed."""
    piece = (node.text or b"")[start - node.start_byte : end - node.start_byte]
    return " ".join(piece.decode(errors="replace").split())


def _split_scope(name: str) -> Scope:
    return tuple(filter(None, name.replace(" ", "").split("::")))


def _inner_declarator(node: "Node") -> "Node | None":
    """Return the declarator nested in another, such as `f()` in `*f()`."""
    inner = node.child_by_field_name("declarator")
    if inner:
        return inner
    # The grammar gives these no field name for their inner declarator.
    if node.type in ("reference_declarator", "parenthesized_declarator", "attributed_declarator"):
        return node.named_children[0]
    return None


def _function_declarator(declarator: "Node | None") -> "Node | None":
    """Return the function declarator inside a declarator; None for a variable or a pointer to a function."""
    while declarator and declarator.type != "function_declarator":
        declarator = _inner_declarator(declarator)
    if not declarator:
        return None
    name = declarator.child_by_field_name("declarator")
    if not name or name.type == "parenthesized_declarator":
        return None
    return declarator


def _parameter_text(node: "Node") -> str:
    """Return a parameter as written, without its default value and attributes."""
    default = next((child for child in node.children if child.type == "="), None)
    text = _text_between(node, node.start_byte, default.start_byte if default else node.end_byte)
    return re.sub(r"\[\[.*?\]\]|__attribute__ ?\(\(.*?\)\)", "", text).strip()


def _return_type(declaration: "Node", function: "Node") -> str:
    """Return a function's return type as written, without specifiers and attributes."""
    trailing = next((child for child in function.children if child.type == "trailing_return_type"), None)
    text = _text(trailing).removeprefix("->")
    if not text:
        text = _text_between(declaration, declaration.start_byte, function.start_byte)
    return re.sub(r"\b(extern|static|virtual)\b|\[\[.*?\]\]|__attribute__ ?\(\(.*\)\)", "", text).strip()


def _first_error(node: "Node") -> "Node":
    """Return the node that holds the first syntax error under this one."""
    while not node.is_error and any(child.has_error for child in node.children):
        node = next(child for child in node.children if child.has_error)
    return node


class _Reader:
    """A visitor that collects a syntax tree's declarations in `unit`."""

    def __init__(self, conditions: dict[int, str]) -> None:
        self.unit = Unit()
        self._conditions = conditions

    def _build_function(self, declaration: "Node", declarator: "Node", context: _Context) -> Function | None:
        """Return the function that a declarator declares; None for an operator or a template specialisation."""
        written = _text(declarator.child_by_field_name("declarator"))
        line = declarator.start_point[0] + 1
        parameter_list = declarator.child_by_field_name("parameters")
        if parameter_list is None or re.search(r"<|\boperator\b", written) or not _split_scope(written):
            return None
        *scope, name = _split_scope(written)
        parameters = (_parameter_text(node) for node in parameter_list.children if node.is_named or node.type == "...")
        return Function(
            scope=tuple(scope) if written.startswith("::") else (*context.scope, *scope),
            name=name,
            parameters=tuple(parameter for parameter in parameters if parameter != "void"),
            returns=_return_type(declaration, declarator),
            line=line,
            is_c=context.is_c and not context.in_class,
            is_const=any(_text(child) == "const" for child in declarator.children),
            condition=self._conditions.get(line),
        )

    def _read_declaration(self, node: "Node", context: _Context) -> None:
        """Record the functions that a node defines, and those that it declares for a library to provide."""
        type_node = node.child_by_field_name("type")
        if type_node and type_node.type in _CLASSES:
            self._read_class(type_node, context)
        for declarator in filter(None, map(_function_declarator, node.children_by_field_name("declarator"))):
            function = self._build_function(node, declarator, context)
            before = _text_between(node, node.start_byte, declarator.start_byte)
            is_local = _NOT_IN_A_LIBRARY.search(before) or (re.search(r"\bstatic\b", before) and not context.in_class)
            is_pure = node.child_by_field_name("default_value") is not None  # `= 0`
            is_macro_call = type_node is None and not context.in_class  # in a class, it is a constructor or destructor
            if function and node.type == "function_definition":
                self.unit.defined.append(function)
            elif function and not (is_local or is_pure or is_macro_call or node.has_error):
                self.unit.declared.append(function)

    def _read_class(self, node: "Node", context: _Context) -> None:
        name = _split_scope(_text(node.child_by_field_name("name")))
        if not name:
            return
        scope = (*context.scope, *name)
        self.unit.classes.add(scope)
        body = node.child_by_field_name("body")
        if body and node.type != "enum_specifier":
            self.read(body, replace(context, scope=scope, in_class=True))

    def _add_alias(self, context: _Context, name: str, target: str) -> None:
        self.unit.aliases.setdefault((*context.scope, name), []).append(target)

    def _read_typedef(self, node: "Node", context: _Context) -> None:
        type_node = node.child_by_field_name("type")
        declarators = node.children_by_field_name("declarator")
        if type_node is None or not declarators:
            return
        base = _text_between(node, node.start_byte, declarators[0].start_byte).removeprefix("typedef")
        if type_node.type in _CLASSES:  # an unnamed struct or enum takes the typedef's name
            base = _text(type_node.child_by_field_name("name")) or _text(declarators[0])
            self.unit.classes.add((*context.scope, *_split_scope(base)))
        for declarator in declarators:
            inner: Node | None = declarator
            while inner and inner.type not in ("type_identifier", "primitive_type"):
                inner = _inner_declarator(inner)
            if inner and _text(inner) != base.strip():
                self._add_alias(context, _text(inner), f"{base} {_text(declarator)}")

    def _read_using(self, node: "Node", context: _Context) -> None:
        target = _text(node.named_children[-1])
        if any(child.type == "namespace" for child in node.children):
            self.unit.used_namespaces.append(target)
        else:
            self._add_alias(context, _split_scope(target)[-1], target)

    def _note_syntax_error(self, node: "Node") -> None:
        """Record the line of a declaration's first syntax error.

        Errors in a function's body or in a template are ignored. Those in other bodies are found child by child.
        """
        if node.type == "template_declaration" or node.type in _DECLARATION_LISTS:
            return
        head: Node | None = node
        if node.type == "function_definition":
            head = node.child_by_field_name("declarator")
        elif node.child_by_field_name("body") is not None:
            return
        if head and head.has_error:
            self.unit.unread.setdefault(_first_error(head).start_point[0] + 1, "it does not parse as C++")

    def read(self, node: "Node", context: _Context) -> None:
        """Collect the declarations in a node and its children."""
        context = replace(context, depth=context.depth + 1)
        name = node.child_by_field_name("name")
        body = node.child_by_field_name("body")
        self._note_syntax_error(node)
        if context.depth > _MAX_DEPTH:
            self.unit.unread.setdefault(node.start_point[0] + 1, "it nests too deeply")
        elif node.type in _DECLARATION_LISTS or node.type == "ERROR":
            for child in node.named_children:
                self.read(child, context)
        elif node.type == "namespace_definition" and name and body:  # an anonymous namespace exports nothing
            self.read(body, replace(context, scope=(*context.scope, *_split_scope(_text(name)))))
        elif node.type == "linkage_specification" and body:
            self.read(body, replace(context, is_c=_text(node.child_by_field_name("value")) == '"C"'))
        elif node.type in ("declaration", "field_declaration", "function_definition"):
            self._read_declaration(node, context)
        elif node.type in _CLASSES:
            self._read_class(node, context)
        elif node.type == "type_definition":
            self._read_typedef(node, context)
        elif node.type == "alias_declaration":
            self._add_alias(context, _text(name), _text(node.child_by_field_name("type")))
        elif node.type == "namespace_alias_definition":
            self._add_alias(context, _text(name), _text(node.named_children[-1]))
        elif node.type == "using_declaration" and node.named_children:
            self._read_using(node, context)


def read_unit(text: str, *, is_c: bool = False) -> Unit:
    """Preprocess and parse the text of a source file or header, and return its declarations."""
    import tree_sitter_cpp
    from tree_sitter import Language, Parser

    preprocessed = preprocess(text, is_c=is_c)
    reader = _Reader(preprocessed.conditions)
    lines = preprocessed.lines
    for number, line in enumerate(lines, 1):
        macro = _SCOPE_MACRO.match(line) if len(line) < 200 else None
        if macro:
            reader.unit.unread[number] = f"{macro[1]} is defined elsewhere, and may open or close a scope"
            lines[number - 1] = ""
    source = _ATTRIBUTE_MACROS.sub("", "\n".join(lines))
    tree = Parser(Language(tree_sitter_cpp.language())).parse(source.encode())
    reader.read(tree.root_node, _Context(is_c=is_c))
    reader.unit.python_modules = _MODULE.findall(source)
    reader.unit.words = Counter(re.findall(r"[A-Za-z_]\w*", source))
    return reader.unit
