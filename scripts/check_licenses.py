"""Fails unless every crate that we build on, for any system, has a permissive license whose text we ship.

`--write` brings LICENSE-THIRD-PARTY up to date.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parents[1]
NOTICES = PROJECT / "LICENSE-THIRD-PARTY"
FONT = PROJECT / "scripts/font-license.txt"
INTRODUCTION = "pcproc is built from the works below. Each is followed by its license, as its authors give it.\n"
LICENSE_FILE = re.compile(r"licen[sc]e|copying|copyright|notice|unlicense", re.IGNORECASE)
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
    reached, waiting = set(), list(metadata["workspace_members"])
    while waiting:
        for edge in edges[waiting.pop()]:
            if edge["pkg"] not in reached and any(use["kind"] != "dev" for use in edge["dep_kinds"]):
                reached.add(edge["pkg"])
                waiting.append(edge["pkg"])
    return [package for package in metadata["packages"] if package["id"] in reached and package["source"]]


def texts(package: dict[str, Any]) -> list[str]:
    """Its license files; of a choice between MIT and others, only MIT's."""
    files = sorted(Path(package["manifest_path"]).parent.iterdir())
    files = [file for file in files if file.is_file() and LICENSE_FILE.match(file.name)]
    mit = [file for file in files if "MIT" in file.name.upper()]
    chosen = mit if mit and " AND " not in package["license"] else files
    authors = ", ".join(package["authors"]) or "its authors"
    stated = f"Copyright {authors}. {package['license']}; the crate has no license file of its own."
    return [file.read_text(errors="replace").strip() for file in chosen] or [stated]


def notices(packages: list[dict[str, Any]]) -> str:
    works = defaultdict(set, {FONT.read_text().strip(): {"Noto Sans Mono, the font in pictures"}})
    for package in sorted(packages, key=lambda package: package["name"]):
        for text in texts(package):
            works[text].add(package["name"])
    rule = "=" * 100
    return INTRODUCTION + "".join(f"\n{rule}\n{', '.join(sorted(works[text]))}\n{rule}\n\n{text}\n" for text in works)


def main() -> None:
    packages = dependencies()
    refused = [package for package in packages if not is_allowed(package["license"] or "")]
    for package in refused:
        print(f"{package['name']} {package['version']}: {package['license'] or 'no license stated'}")
    print(f"{len(packages) - len(refused)} of {len(packages)} dependencies have an allowed license")
    if "--write" in sys.argv:
        NOTICES.write_text(notices(packages))
    elif NOTICES.read_text() != notices(packages):
        sys.exit(f"{NOTICES.name} is out of date: run this script with --write")
    sys.exit(bool(refused))


if __name__ == "__main__":
    main()
