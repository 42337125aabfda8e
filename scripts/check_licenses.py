"""Fails unless every crate that goes into the binary, on any system, may be used under a permissive license."""

import json
import re
import subprocess
import sys
from typing import Any

ALLOWED = {
    "0BSD",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "CC0-1.0",
    "ISC",
    "MIT",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
}


def is_allowed(expression: str) -> bool:
    """Evaluates an SPDX expression, innermost brackets first. Older crates write `/` for OR.

    >>> [is_allowed(text) for text in ("GPL-3.0 OR MIT", "(MIT/Zlib) AND GPL-3.0", "ISC AND (GPL-2.0 OR MIT)", "")]
    [True, False, True, False]
    """
    while bracket := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(bracket[0], "MIT" if is_allowed(bracket[1]) else "refused")
    choices = re.split(r" OR |/", expression)
    return any(all(name.strip() in ALLOWED for name in choice.split(" AND ")) for choice in choices)


def dependencies() -> list[dict[str, Any]]:
    """All but those that only the tests use."""
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--locked", "--format-version=1"]))
    edges = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    reached, waiting = set(), [metadata["resolve"]["root"]]
    while waiting:
        for edge in edges[waiting.pop()]:
            if edge["pkg"] not in reached and any(use["kind"] != "dev" for use in edge["dep_kinds"]):
                reached.add(edge["pkg"])
                waiting.append(edge["pkg"])
    return [package for package in metadata["packages"] if package["id"] in reached]


def main() -> None:
    packages = dependencies()
    refused = [package for package in packages if not is_allowed(package["license"] or "")]
    for package in refused:
        print(f"{package['name']} {package['version']}: {package['license'] or 'no license stated'}")
    print(f"{len(packages) - len(refused)} of {len(packages)} dependencies have an allowed license")
    sys.exit(bool(refused))


if __name__ == "__main__":
    main()
