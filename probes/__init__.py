"""The built-in probes, a module or package each. Installed as `ixprobe.probes`, so imports here are relative."""
