"""Read reports of format 1, without changing their files.

`migrations` upgrades a report's index in memory as it is opened. Format 1 stored a JSON outline of each Python module
in place of its source: `modules` serves those outlines through the usual Modules interface, and `outline` converts one
to the current model of Python code.
"""
