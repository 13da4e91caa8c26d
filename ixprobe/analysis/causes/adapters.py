"""Checks that a torch adapter, such as torch-npu, is the version recommended for the installed SDK."""

from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.analysis.causes.requirements import UnmetRequirement
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.packages.pip import Pip, public_part
from ixprobe.findings.problem import Fault, Fix
from ixprobe.profiles.model import Adapter
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import version_key


def _is_same_series(one: str, other: str) -> bool:
    """Tell whether two versions have the same major and minor numbers."""
    return version_key(one)[:2] == version_key(other)[:2]


def _recommended_version(adapter: Adapter, sdk: str, installed_version: str) -> str | None:
    """Return the adapter version that is recommended for this SDK and is for the same torch as the installed one."""
    torch_release = version_key(installed_version)[:3]  # an adapter's version starts with that of its torch
    for release, versions in adapter.for_sdk.items():
        if not _is_same_series(release, sdk):
            continue
        for version in versions:
            if version_key(version)[:3] == torch_release:
                return version
    return None


def sdk_mismatches(report: ReportReader) -> Iterator[Fault]:
    """Yield a warning if the installed adapter is recommended for another SDK release.

    It is no error, because the pairs are only recommendations. A version that the profile does not list gives no fault.
    """
    inventory = Inventory.of(report)
    sdk = str(report.index.summary.sdk_version or "")
    adapter = next((vendor.builds.adapter for vendor in profiles.vendors() if vendor.name == inventory.stack), None)
    installed = inventory.by_name.get(adapter.distribution) if adapter else None
    if adapter is None or installed is None or not sdk:
        return
    version = public_part(installed.version)
    meant_for = [release for release, versions in adapter.for_sdk.items() if version in versions]
    if not meant_for or any(_is_same_series(release, sdk) for release in meant_for):
        return
    recommended = _recommended_version(adapter, sdk, version)
    if recommended is None:
        remedy = Fix(f"install release {meant_for[0]} of the SDK")
    else:
        remedy = Fix.run(Pip(inventory).install("--no-deps", f"{installed.name}=={recommended}"))
    statement = f"{installed.name} {version} is recommended for SDK {meant_for[0]}, and {sdk} is installed"
    yield UnmetRequirement(target=installed.name, needs=(), statements=(statement,), remedy=remedy)
