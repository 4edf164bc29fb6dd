"""Draw the tiles' rows of run.py's JSON for the manual. This needs matplotlib."""

import argparse
import json
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

COLOURS = {"Triton": "tab:orange", "Triton, with maps": "moccasin"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("image", type=Path)
    arguments = parser.parse_args()
    results = json.loads(arguments.results.read_text())
    ratios = {
        (row["title"], peer): row["medians"]["ours"] / time
        for name, row in results["rows"].items()
        for peer, time in row["medians"].items()
        if name.startswith("tiles-") and peer != "ours"
    }
    rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(9, 1 + 0.25 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    labels = [f"{title}: {peer}" for title, peer in ratios]
    colours = [COLOURS.get(peer, "darkgray") for _, peer in ratios]
    bars = axes.barh(labels, list(ratios.values()), color=colours)
    axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios.values()], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.margins(x=0.1, y=0.02)
    axes.invert_yaxis()
    figure.supxlabel(f"Our time, as a multiple of the peer's ({results['card']})", fontsize=10)
    figure.savefig(arguments.image, metadata={"Date": None})


if __name__ == "__main__":
    main()
