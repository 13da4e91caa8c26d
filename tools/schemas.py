"""Writes the JSON Schema of each report file, of a run and of a profile: python tools/schemas.py docs/schemas"""

import json
import sys
from pathlib import Path

from ixprobe.profiles.model import Vendor
from ixprobe.report import model, runs, verifications
from ixprobe.support.records import adapter

for name, kind in {
    "report": model.Index,
    "run": runs.Run,
    "verification": verifications.Verification,
    "profile": Vendor,
    **model.SECTIONS,
}.items():
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **adapter(kind).json_schema()}
    if kind is Vendor:  # people write it, so an unknown key is a mistake
        for each in (schema, *schema["$defs"].values()):
            each["additionalProperties"] = False
    Path(sys.argv[1], f"{name}.schema.json").write_text(json.dumps(schema, indent=1, sort_keys=True) + "\n")
