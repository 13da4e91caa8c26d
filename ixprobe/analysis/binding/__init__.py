"""Choose an implementation for each kernel of a manifest, and write the files that a build needs to use it.

`manifest_file` is the manifest's schema, and `manifest` reads it. `selection` tries each kernel's candidates in order,
or fastest first if the user gives a latency table (`measurements`, `latency`). `candidates` checks one candidate
against a report, with `conditions` for its `when:` and `declarations` for its C++ declaration. `bindings` adds the
build settings, `result` holds the result types, and `outputs` writes the generated files.
"""
