"""Lists the packages of the Python that runs it, as JSON."""

import sys

del sys.path[0]  # The project's folder, whose files must not stand in for the modules below.

import importlib.metadata
import json
from urllib.parse import unquote


def describe(package: importlib.metadata.Distribution) -> dict[str, object]:
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    editable_from = None
    if origin.get("dir_info", {}).get("editable"):
        editable_from = unquote(origin["url"].removeprefix("file://"))
    return {"name": package.metadata["Name"] or "", "editable_from": editable_from}


# The largest first: those are the libraries to build on, and the small ones are what they need.
packages = sorted(importlib.metadata.distributions(), key=lambda package: -len(package.read_text("RECORD") or ""))
print(json.dumps([describe(package) for package in packages]))
