"""The user's own code, held against a stack before it is built or run: Python, C++ and object files."""
