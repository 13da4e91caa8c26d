"""The version of ixprobe. pyproject.toml reads it from here."""

VERSION = "0.2.0"
