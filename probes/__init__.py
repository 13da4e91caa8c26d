"""The built-in probes, one module or package each. Each `run` returns the probe's section of the report.

`host` describes the system and its loader, `sdk` the vendor's SDK, `devices` the GPUs, and `image` a container
image's layers. `elf` reads the shared libraries, and `native` their machine code. `packages` lists the installed
distributions, `python` reads the Python modules, and `ops` collects torch's ops from several of these.
A probe reaches files and programs only through its context.
This folder is installed as `ixprobe.probes`, so its modules import each other relatively.
"""
