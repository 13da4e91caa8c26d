"""Find the fault behind each error in a log. `explain` uses this package, and so does `doctor` for a failed import.

`log_reader` picks the errors out of a log, and says what a scan must read for them. `explainer` passes each error to
the rule for its kind, which checks it against the report. The rules are in `native_errors` (the loader and linker),
`python_errors` (missing modules, attributes and ops, and wrong arguments), `frame_errors` (those that need the
traceback's source), `install_errors` (the driver, and packages that do not fit) and `late_lookups` (dlsym).
`without_report` gives the usual causes when the stack that failed was not scanned.
"""
