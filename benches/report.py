"""Prints the Markdown tables, and draws the chart, from what `compare.py table --json` wrote.

report.py gpu.json cpu.json --chart docs/images/performance.png
"""

import argparse
import json
import math
from pathlib import Path

from harness import display
from harness.display import Row

AHEAD, BEHIND, INK = "#2b7bba", "#d1603d", "#333333"


def hardware(results: Row, device: str) -> str:
    cpu = f"{results['cpu']}, {results['threads']} threads"
    return cpu if device == "cpu" else str(results["gpu"])


def markdown(results: Row, device: str, rows: list[Row]) -> str:
    """The columns that matter to users. Targets and floors are in the benchmark's own output."""
    columns = zip(display.HEADINGS, *map(display.cells, rows), strict=True)
    kept = [column for column in columns if column[0] not in ("device", "target", "floor")]
    headings, *body = zip(*kept, strict=True)
    titles = {"pcproc": "pcproc, ms", "peer": "Peer, ms", "faster": "Times faster"}
    lines = [[titles.get(heading, heading[0].upper() + heading[1:]) for heading in headings]]
    lines.append(["---" if heading in ("workload", "fastest peer") else "---:" for heading in headings])
    lines += [[f"`{name}`", *(cell.replace("~", "≈") for cell in rest)] for name, *rest in body]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    versions = ", ".join(f"{name} {version}" for name, version in results["versions"].items())
    return f"### {hardware(results, device)}\n\n{table}\n\nPeers: {versions}.\n"


def draw(panels: list[tuple[str, list[Row]]], path: Path) -> None:
    """A bar for each workload, from level with the fastest peer to pcproc's ratio."""
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(row["workload"] for _, rows in panels for row in rows if "times_faster" in row))
    figure = Figure(figsize=(5.2 * len(panels) + 1, 0.27 * len(names) + 1.4), layout="constrained")
    for axes, (title, rows) in zip(figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels, strict=True):
        compared = [row for row in rows if "times_faster" in row]
        for row in compared:
            ratio, place = row["times_faster"], names.index(row["workload"])
            extrapolated = row["fastest_peer"]["share"] < 1
            axes.barh(place, ratio - 1, 0.7, left=1, color=AHEAD if ratio >= 1 else BEHIND, alpha=1 - extrapolated / 2)
            label = f" {'≈' * extrapolated}{display.number(ratio)}x  {row['fastest_peer']['label']}"
            axes.text(max(ratio, 1), place, label, va="center", fontsize=8, color=INK)
        ratios = [1.0] + [row["times_faster"] for row in compared]
        axes.set(xscale="log", xlim=(min(ratios) * 0.8, max(ratios) ** 1.5 * 2), ylim=(len(names) - 0.4, -0.6))
        axes.set_title(title, fontsize=10, loc="left")
        axes.set_xlabel("times faster than the fastest peer (a baseline is our own code)", fontsize=9)
        axes.set_yticks(range(len(names)), names)
        axes.set_xticks([10**power for power in range(math.ceil(math.log10(max(ratios))) + 1)])
        axes.xaxis.set_major_formatter("{x:,.9g}")
        axes.tick_params(labelsize=8, left=False)
        axes.minorticks_off()
        axes.axvline(1, color=INK, linewidth=0.8)
        axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("--chart", type=Path, help="a .png or .svg file")
    arguments = parser.parse_args()
    panels = []
    for path in arguments.results:
        results = json.loads(path.read_text())
        for device in ("cuda", "cpu"):
            if rows := [row for row in results["rows"] if row["device"] == device]:
                print(markdown(results, device, rows))
                panels.append((hardware(results, device), rows))
    if arguments.chart:
        draw(panels, arguments.chart)


if __name__ == "__main__":
    main()
