# Scans the stack on a runner that has it, archives the report, and compares it with a committed baseline.
# Make the baseline once with: ixprobe scan -o ci/baseline.tar.gz
name: GPU stack
on: [pull_request, workflow_dispatch]

jobs:
  ixprobe:
    runs-on: [self-hosted, gpu]
    steps:
      - uses: actions/checkout@v4
      - name: Scan
        run: ixprobe scan -o stack.tar.gz
      - name: Compare
        run: |
          ixprobe diff ci/baseline.tar.gz stack.tar.gz --format html > diff.html || true
          ixprobe diff ci/baseline.tar.gz stack.tar.gz --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ixprobe
          path: |
            stack.tar.gz
            diff.html
