#!/usr/bin/env python3
"""Opens the pages that `pcproc report` writes in headless Chromium, and uses them as a person would.

    scripts/check_report_page.py target/release/pcproc [--files 50000] [--screenshots FOLDER]

Needs `chromium` on PATH, or its path in CHROMIUM.
"""

import argparse
import html
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

AWKWARD = ["<img src=x onerror=window.ran=1>", "<!--<script>", '=1+1, "quoted" & 100% #?']

# Appended to a copy of the page. `steps` returns what it saw, which ends up in the dumped document.
HARNESS = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const click = (selector, text) => all(selector).find((element) => element.textContent.endsWith(text)).click();
const names = () => texts("main tbody td.text:not(:last-child)");
function search(text) {
  all("#search")[0].value = text;
  all("#search")[0].dispatchEvent(new Event("input"));
}
function timed(action) {
  const start = performance.now();
  action();
  document.body.offsetHeight;
  return Math.round(performance.now() - start);
}
const blocked = [];
addEventListener("securitypolicyviolation", (event) => blocked.push(event.blockedURI));
all("img").forEach((image) => (image.loading = "eager"));
addEventListener("load", () => {
  const seen = { ...(() => { STEPS })(), blocked, ran: "ran" in window };
  document.body.replaceChildren(Object.assign(document.createElement("output"), { textContent: JSON.stringify(seen) }));
});
</script>"""


class Check:
    def __init__(self, binary: Path, work: Path, screenshots: Path | None) -> None:
        self.binary, self.work, self.screenshots = binary, work, screenshots

    def pcproc(self, arguments: str, status: int = 0) -> None:
        done = subprocess.run([self.binary, *arguments.split()], cwd=self.work, capture_output=True, check=False)
        expect(f"the status of {arguments}", done.returncode, status)

    def cloud(self, name: str, points: int) -> None:
        """Points on a saddle, scattered by the name."""
        draw = random.Random(name)
        places = ((draw.uniform(-1, 1), draw.uniform(-1, 1)) for _ in range(points))
        (self.work / name).parent.mkdir(parents=True, exist_ok=True)
        (self.work / name).write_text("".join(f"{x:.4f} {y:.4f} {x * y / 2:.4f}\n" for x, y in places))

    def chromium(self, page: Path, action: str) -> str:
        flags = [
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={self.work / 'profile'}",
            "--window-size=1400,1000",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),  # Chromium does not start as root otherwise.
        ]
        words = [os.environ.get("CHROMIUM", "chromium"), *flags, action, page.as_uri()]
        return subprocess.run(words, capture_output=True, text=True, check=True, timeout=300).stdout

    def visit(self, folder: str, steps: str) -> Any:
        page = self.work / folder / "index.html"
        if self.screenshots:
            self.chromium(page, f"--screenshot={self.screenshots / folder}.png")
        driven = page.with_name("driven.html")
        driven.write_text(page.read_text() + HARNESS.replace("STEPS", steps))
        _, found, rest = self.chromium(driven, "--dump-dom").rpartition("<output>")
        expect(f"the script on {folder} came to its end", bool(found), True)
        seen = json.loads(html.unescape(rest.partition("</output>")[0]))
        expect("what the page tried to fetch", seen["blocked"], [])
        expect("whether a name ran as code", seen["ran"], False)
        return seen

    def contact_sheet(self) -> None:
        stems = sorted([*AWKWARD, "plain", "small"])
        for stem in stems:
            self.cloud(f"scans/{stem}.xyz", 50 if stem == "small" else 3000)
        broken = "<b>broken.ply"
        (self.work / "scans" / broken).write_text("ply\nformat <script>window.ran=1</script> 1.0\nend_header\n")
        self.pcproc("sample scans -n 300 --preview -o sheet", 1)
        self.pcproc("report sheet", 1)
        steps = """
            const seen = { captions: texts("figcaption > :first-child"), links: all("figure a").map((a) => a.href) };
            seen.widths = all("img").map((image) => image.naturalWidth);
            click("button", "Show table");
            click("button", " failed");
            seen.failed = names();
            click("button", " warned");
            seen.warned = names();
            click("button", " files");
            search("QUOTED");
            return { ...seen, found: names() };"""
        seen = self.visit("sheet", steps)
        expect("the captions, failures first", seen["captions"], [broken, *(f"{stem}.xyz" for stem in stems)])
        expect("the links", seen["links"], [(self.work / "sheet" / f"{stem}.png").as_uri() for stem in stems])
        expect("the pictures that show", sum(width > 0 for width in seen["widths"]), len(stems))
        expect("the failed files", seen["failed"], [broken])
        expect("the files with warnings", seen["warned"], ["small.xyz"])
        expect("the files found by name", seen["found"], [f"{AWKWARD[2]}.xyz"])

    def metrics(self) -> None:
        for name, gap in [("a", 2), ("b", 10), ("c", 0.75)]:
            for folder, x in [("predicted", gap), ("truth", 0)]:
                (self.work / folder).mkdir(exist_ok=True)
                (self.work / folder / f"{name}.xyz").write_text(f"{x} 0 0\n")
        self.pcproc("compare predicted truth -o metrics")
        self.pcproc("report metrics")
        steps = """
            click("th", "chamfer_l1");
            const rising = names();
            click("th", "chamfer_l1");
            return { rising, falling: names(), means: texts("#means div"), table: all("#csv")[0].href };"""
        seen = self.visit("metrics", steps)
        expect("the rising order", seen["rising"], ["c.xyz", "a.xyz", "b.xyz"])
        expect("the falling order", seen["falling"], ["b.xyz", "a.xyz", "c.xyz"])
        expect("the first mean", seen["means"][0], "mean chamfer_l14.25")
        expect("the link to the table", seen["table"], (self.work / "metrics/metrics.csv").as_uri())

    def folders(self) -> None:
        odd = AWKWARD[0]
        for name, gap in [("chair/a", 1), ("chair/b", 2), ("chair/old/c", 6), ("lamp/a", 9), (f"{odd}/d", 3)]:
            for folder, x in [("guessed", gap), ("real", 0)]:
                (self.work / folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self.work / folder / f"{name}.xyz").write_text(f"{x} 0 0\n")
        self.cloud("guessed/lamp/alone.xyz", 3)
        self.cloud("real/sofa/unmatched.xyz", 3)
        self.pcproc("compare guessed real -o folders", 1)
        self.pcproc("report folders", 1)
        steps = """
            const cells = (row) => [...row.cells].slice(0, 3).map((cell) => cell.textContent).join(" ");
            const look = () => [...texts("#averaged, #means div:first-child dd"), ...all("#folders tr").map(cells)];
            const seen = { whole: look(), unpaired: texts("#unpaired")[0] };
            search("/a.xyz");
            seen.filtered = look();
            search("alone");
            return { ...seen, isHidden: all("#averages")[0].hidden };"""
        seen = self.visit("folders", steps)
        head = "folder files chamfer_l1"
        rows = [head, f"{odd}/ 1 3", "chair/ 3 3", "lamp/ 1 9", "mean of folders 5 5"]
        expect("the means", seen["whole"], ["Means over 5 of 6 files", "4.2", *rows])
        rows = [head, "chair/ 1 1", "lamp/ 1 9", "mean of folders 2 5"]
        expect("the means under a filter", seen["filtered"], ["Means over 2 of 6 files", "5", *rows])
        expect("whether a failed file alone has no means", seen["isHidden"], True)
        expect("the truths with no input", seen["unpaired"].rpartition(" ")[2], "1.")

    def many(self, files: int) -> None:
        for index in range(files):
            self.cloud(f"tiles/{index // 1000}/{index:06}.xyz", 3 + index % 5)
        for shard in (0, 1, 3):
            self.pcproc(f"sample tiles -n 3 -o large --shard {shard}/4")
        self.pcproc("report large", 1)
        steps = """
            const ms = { load: Math.round(performance.now()), sort: timed(() => click("th", "write ms")) };
            ms.next = timed(() => click("button", "Next"));
            const seen = { range: texts("#range")[0], rows: names().length, unfinished: texts("#unfinished")[0] };
            ms.filter = timed(() => search("000123"));
            return { ...seen, ms, found: names() };"""
        seen = self.visit("large", steps)
        expect("the second page", (seen["range"], seen["rows"]), (f"101\N{EN DASH}200 of {files:,}", 100))
        expect("the unfinished shards", seen["unfinished"].partition(".")[0], "Unfinished shards: 2")
        expect("the file found by name", seen["found"], ["0/000123.xyz"])
        megabytes = (self.work / "large/index.html").stat().st_size / 1e6
        print(f"{files:,} files: {megabytes:.1f} MB; milliseconds: {seen['ms']}")


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise SystemExit(f"FAILED: {what}: {found!r}, and not {wanted!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--files", type=int, default=1000, help="how many files the large page has; at least 200")
    parser.add_argument("--screenshots", type=Path, help="a folder for a picture of each page")
    arguments = parser.parse_args()
    screenshots = arguments.screenshots and arguments.screenshots.resolve()
    if screenshots:
        screenshots.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        check = Check(arguments.binary.resolve(), Path(work).resolve(), screenshots)
        check.contact_sheet()
        check.metrics()
        check.folders()
        check.many(arguments.files)
    print("PASSED")


if __name__ == "__main__":
    main()
