"""General helpers that know nothing of GPUs. This is the lowest layer: it imports no other part of ixprobe.

Input: `errors` has the exception for bad input, `limits` and `archives` bound its size, and `arguments` normalises it.
Data: `records` converts dataclasses, `yamlio` reads and writes YAML, and `config_yaml` validates hand-written YAML.
Files: `paths` resolves and classifies paths, `compression` opens streams, and `scratch` manages temporary files.
Text: `text` builds messages, `secrets` redacts them, and `similarity` finds names that resemble a given one.
`c_runtime`, `graphs`, `progress` and `version` each hold one small helper.
"""
