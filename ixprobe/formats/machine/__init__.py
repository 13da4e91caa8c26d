"""Machine code for x86_64 and aarch64: who refers to what, and a walk through it that runs nothing."""
