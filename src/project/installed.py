"""Lists the packages of the Python that runs it, as JSON."""

import sys

del sys.path[0]  # The project's folder, whose files must not stand in for the modules below.

import importlib.metadata
import json
from pathlib import Path
from urllib.parse import unquote


def describe(package: importlib.metadata.Distribution) -> dict[str, object]:
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    imported_from = []
    if origin.get("dir_info", {}).get("editable"):
        source = Path(unquote(origin["url"].removeprefix("file://")))
        # Most installers add a folder to the path. The others hook into imports, for a package at the top or in src/.
        on_the_path = [
            folder for folder in sys.path if Path(folder).is_relative_to(source) and "-packages" not in folder
        ]
        imported_from = on_the_path or [str(source / "src"), str(source)]
    return {"name": package.metadata["Name"] or "", "imported_from": imported_from}


# The largest first: those are the libraries to build on, and the small ones are what they need.
packages = sorted(importlib.metadata.distributions(), key=lambda package: -len(package.read_text("RECORD") or ""))
print(json.dumps([describe(package) for package in packages]))
