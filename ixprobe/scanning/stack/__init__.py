"""What the built-in probes share: the SDK's root, the interpreter and its packages."""
