import random

import pytest
from support.tools import library, nm

from ixprobe.formats.cxx.names import demangle, split


@pytest.mark.parametrize(
    ("text", "scope", "name", "parameters"),
    [
        ("cuinferTopK", (), "cuinferTopK", None),
        ("a::b::f(int, std::pair<int, long> const&)", ("a", "b"), "f", ("int", "std::pair<int, long> const&")),
        ("std::vector<a::b> ns::make<a::b, 3>(void (*)(int, char))", ("ns",), "make", ("void (*)(int, char)",)),
        ("ns::Box<a::b>::operator()(int) const", ("ns", "Box<a::b>"), "operator()", ("int",)),
        ("bool ns::operator< <int>(int, int)", ("ns",), "operator<", ("int", "int")),
        ("ns::operator<<(std::ostream&, ns::T)", ("ns",), "operator<<", ("std::ostream&", "ns::T")),
        ("ns::T::operator a::b const*() const", ("ns", "T"), "operator a::b const*", ()),
        ("operator delete[](void*)", (), "operator delete[]", ("void*",)),
        ("ns::name[abi:cxx11](int)", ("ns",), "name", ("int",)),
        ("void (*ns::pick<int>(int))(char)", ("ns",), "pick", ("int",)),
        ("(anonymous namespace)::f()", ("(anonymous namespace)",), "f", ()),
        ("vtable for ns::T", ("ns",), "T", None),
        (
            "ns::f(int)::{lambda(int)#1}::operator()(int) const",
            ("ns", "f(int)", "{lambda(int)#1}"),
            "operator()",
            ("int",),
        ),
    ],
)
def test_split(text, scope, name, parameters):
    parts = split(text)
    assert (parts.scope, parts.name, parts.parameters) == (scope, name, parameters)


def random_type(rng, depth=0):
    if depth > 1 or rng.random() < 0.4:
        return rng.choice(["int", "double", "char const*", "unsigned long"])
    a, b = random_type(rng, depth + 1), random_type(rng, depth + 1)
    return rng.choice([f"t::Pair<{a}, {b}>", f"t::Pointer<{a}, {b}>", f"t::Pair<{a}, t::Size<-3>>"])


def test_compiled_declarations_split_back_into_their_parts(tmp_path):
    rng, expected = random.Random(1), {}
    source = "namespace t { template<class, class> struct Pair {}; template<int> struct Size {};"
    source += "template<class A, class B> using Pointer = A (*)(B, A); }\n"
    for number in range(300):
        scope = tuple(f"n{rng.randrange(3)}" for _ in range(rng.randrange(1, 4)))
        types = [random_type(rng) for _ in range(rng.randrange(4))]
        expected[f"f{number}"] = (scope, len(types))
        source += f"namespace {'::'.join(scope)} {{ void f{number}({', '.join(types)}) {{}} }}\n"
    names = [split(demangle(name)) for name in nm(library(tmp_path / "lib.so", source))["export"]]
    assert {name.name: (name.scope, len(name.parameters)) for name in names if name.scope} == expected


def test_names_that_the_demangler_refuses_stay_mangled():
    assert demangle("_Znonsense") == "_Znonsense"
