- id: ixprobe-check
  name: ixprobe check
  description: Check Python and C++ against a stack's report. Name the report in `args`, as in [-r, ci/stack.tar.gz].
  entry: ixprobe check
  language: python
  types_or: [python, c, c++, cuda]
  require_serial: true  # the files are taken together
