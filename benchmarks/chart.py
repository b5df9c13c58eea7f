"""Draw docs/speed.svg from the first table in docs/performance.md. It needs the `plots` extra."""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
SERIES = {
    "Compiled": ("compile, against PyTorch's best mode", "#d9730d"),
    "`--mode eager`": ("eager, against its eager mode", "#7a8ba0"),
}


def main() -> None:
    table = (DOCS / "performance.md").read_text("utf-8").partition("| Workload |")[2]
    lines = f"| Workload |{table}".partition("| **")[0].splitlines()
    header, _, *rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "speed", "font.size": 9}
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for at, (column, (label, colour)) in enumerate(SERIES.items()):
        ratios = [float(row[header.index(column)].removesuffix("x")) for row in rows]
        places = [number + 0.4 * at - 0.2 for number in range(len(rows))]
        axes.bar_label(axes.barh(places, ratios, 0.4, label=label, color=colour), fmt=" %.1fx")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set(xlabel="Speed of a step, where PyTorch 2.13 is 1", xmargin=0.08)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
