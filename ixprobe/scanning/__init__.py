"""Scan a host, a container image or given files, and write what the probes find as a report.

`source` gives one view of the scanned files; `given_paths` and `images/` create it. `runner` runs the probes that
`registry` finds, and keeps their results in a `Scan` (`scan`). A probe (`probe`) works through a context:
`probe_context` is the public interface, `context` implements it, and `stack_context` adds what `stack/` discovers.
`workers` forks the file readers, and `children` runs other programs, such as those in `scripts/`. `cache` and
`probe_cache` reuse the work on unchanged files. `recording/` runs the user's command for `ixprobe record`.
"""
