"""The report: the stored result of a scan, from which every question is answered.

A report is a folder of YAML sections, which `model` describes, and of sorted text tables, which `tables` describes.
`store` publishes and opens reports, with `unpacking` for archives and `legacy` for format 1. `reader` loads the files
of an open report on demand, and carries the user's `assumptions`. `python_modules` parses the stored Python source, and
`python_api` lists a module's names for the API table. `runs` is the separate file that `ixprobe record` writes.
"""
