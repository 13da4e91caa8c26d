# Scans the stack on a runner that has it, archives the report, and compares it with a committed baseline.
# Make the baseline once with: ixprobe scan -o ci/baseline.tar.gz
ixprobe:
  tags: [gpu]
  script:
    - ixprobe scan -o stack.tar.gz
    - ixprobe diff ci/baseline.tar.gz stack.tar.gz --format html > diff.html || true
    - ixprobe diff ci/baseline.tar.gz stack.tar.gz --format markdown > diff.md || true
    - ixprobe diff ci/baseline.tar.gz stack.tar.gz
  allow_failure:
    exit_codes: [3]  # something could not be compared
  artifacts:
    when: always
    expose_as: GPU stack changes
    paths: [diff.html, diff.md, stack.tar.gz]
