"""Read ELF files without loading them.

`layout.py` reads the headers, which locate the segments, sections and notes. `parsing.py` runs lief, and checks that
it read the whole file. On top of those, `symbols.py` reads a shared library's symbols and dependencies,
`relocatable.py` reads object files and static archives, and `module_marks.py` finds the Python and pybind11 versions
that an extension module needs. `search_path.py` handles $ORIGIN and /etc/ld.so.cache.
"""
