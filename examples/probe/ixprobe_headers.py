"""A third-party probe: the SDK's headers, each with a checksum, so that `ixprobe diff` shows which changed."""

import hashlib

from ixprobe import Probe, ProbeContext


def run(context: ProbeContext) -> dict[str, str] | None:
    root = context.section("sdk")["root"]["value"]
    if root is None:
        return None
    headers = {}
    for path in context.glob(root, "include/*.h"):
        try:
            with context.open(path) as file:
                headers[path.removeprefix(f"{root}/")] = hashlib.sha256(file.read()).hexdigest()[:12]
        except OSError as error:
            context.gap(path, str(error))
    return headers


probe = Probe("headers", run, "the SDK's C headers", requires=("sdk",))
