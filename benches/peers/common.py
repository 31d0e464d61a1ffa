"""Helpers shared by the peer benchmarks."""

import importlib
import json
import resource
from types import ModuleType


def blender_openvdb() -> ModuleType:
    """The OpenVDB module that ships inside `bpy`."""
    importlib.import_module("bpy").utils.expose_bundled_modules()
    return importlib.import_module("openvdb")


def report(peer: str, seconds: float, **fields: object) -> None:
    """Print the result line. Peak RSS is the larger of this process and its children."""
    peak_kib = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    head = {"peer": peer, "seconds": round(seconds, 3), "peak_rss_mib": peak_kib // 1024}
    print(json.dumps(head | fields), flush=True)
