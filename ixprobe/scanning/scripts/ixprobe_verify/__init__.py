"""What `verify` runs in the stack's interpreter. It needs torch, and imports nothing else of ixprobe.

`supervisor` reads the plan and starts one `worker` process for each candidate, so a crash or a hang costs only that
candidate. The worker makes each case's inputs (`cases`), copies them to the device between guard bytes (`buffers`),
calls the candidate in its form (`calling`, `matching`), compares what it wrote with the reference (`comparing`), and
times it (`timing`). `operations/` says what each kernel should compute.
"""
