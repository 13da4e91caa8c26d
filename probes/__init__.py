"""The built-in probes and stack profiles. Installed as `ixprobe.probes`, so imports here are relative."""
