"""Analyse a run that `ixprobe record` has stored.

`calls` searches the recorded call graph of one process for what ran under a layer or a function. `fallbacks` compares
that with the static call chains, to find the layers that have a native kernel and did not use it. `work` adds up the
calls and device time of each op and kernel, and says whether the vendor, Triton or plain torch did the work.
"""
