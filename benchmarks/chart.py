"""Draw the launch rows of run.py's JSON for the manual. This needs matplotlib."""

import argparse
import json
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

ROWS = ("launch", "launch-torch", "jit-launch", "jit-launch-torch", "jit-launch-cupy")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("image", type=Path)
    arguments = parser.parse_args()
    results = json.loads(arguments.results.read_text())
    rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(7, 7), layout="constrained")
    for name, axes in zip(ROWS, figure.subplots(len(ROWS), sharex=True), strict=True):
        row = results["rows"][name]
        ratios = {who: time / row["medians"]["C"] for who, time in row["medians"].items()}
        del ratios["C"]
        colours = ["tab:green" if who.startswith("ours") else "darkgray" for who in ratios]
        bars = axes.barh(list(ratios), [x - 1 for x in ratios.values()], left=1, color=colours)
        axes.bar_label(bars, [f"{ratio:.2f}" for ratio in ratios.values()], padding=3)
        axes.set(xscale="log", xlim=(1, 45))
        axes.set_title(row["title"], loc="left", fontsize=10)
        axes.invert_yaxis()
    figure.supxlabel(f"Time, as a multiple of the launch from C ({results['card']})", fontsize=10)
    figure.savefig(arguments.image, metadata={"Date": None})


if __name__ == "__main__":
    main()
