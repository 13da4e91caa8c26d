"""A torch adapter beside another SDK release than the one that it is recommended for."""

from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.analysis.causes.requirements import UnmetRequirement
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.packages.pip import Pip, public_part
from ixprobe.findings.problem import Fault
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import version_key


def _is_same_series(one: str, other: str) -> bool:
    return version_key(one)[:2] == version_key(other)[:2]


def against_the_sdk(report: ReportReader) -> Iterator[Fault]:
    """The pairs are only recommended, so this is a warning. A version that the profile lacks is none."""
    inventory, sdk = Inventory.of(report), str(report.index.summary.sdk_version or "")
    adapter = next((each.builds.adapter for each in profiles.vendors() if each.name == inventory.stack), None)
    installed = inventory.by_name.get(adapter.distribution) if adapter else None
    if adapter is None or installed is None or not sdk:
        return
    version = public_part(installed.version)
    meant_for = [release for release, versions in adapter.for_sdk.items() if version in versions]
    if not meant_for or any(_is_same_series(release, sdk) for release in meant_for):
        return
    for_this_sdk = [
        each for release, versions in adapter.for_sdk.items() if _is_same_series(release, sdk) for each in versions
    ]
    for_this_torch = [each for each in for_this_sdk if version_key(each)[:3] == version_key(version)[:3]]
    remedy = f"install release {meant_for[0]} of the SDK"
    if for_this_torch:
        remedy = Pip(inventory).install("--no-deps", f"{installed.name}=={for_this_torch[0]}")
    statement = f"{installed.name} {version} is recommended for SDK {meant_for[0]}, and {sdk} is installed"
    yield UnmetRequirement(target=installed.name, needs=(), statements=(statement,), remedy=remedy)
