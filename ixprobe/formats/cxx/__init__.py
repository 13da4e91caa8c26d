"""C++ names: demangling, splitting and comparing."""
