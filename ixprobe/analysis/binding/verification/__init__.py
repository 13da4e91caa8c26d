"""Plan what `verify` runs, and judge what comes back. Nothing here runs a kernel.

`operations` reads an operation's file, `cases` chooses its sizes, and `forms` parses how a candidate is called. `plan`
joins these for a manifest, so every mistake is found before anything runs. The stack's interpreter then runs the plan
(`scanning/scripts/ixprobe_verify/`). `verdicts` turns its cases into a status and problems, and `boundaries` says where
a candidate fails. For `bind`, `staleness` drops the results that no longer apply, and `ranking` orders the rest.
"""
