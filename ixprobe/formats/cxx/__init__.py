"""Work with C++ names and declarations, without a compiler.

For symbols in binaries: `names.py` demangles a name and splits it into parts, `spelling.py` normalises how types are
written, `compare.py` describes how two signatures differ, and `declare.py` writes a declaration that links to a symbol.
For source files: `preprocess.py` expands macros, and `declarations.py` parses the result with tree-sitter.
`types.py` parses a type from either side into a tree, so that the two can be compared.
"""
