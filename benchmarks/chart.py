"""Draws the ratios to PyTorch, and the rates beside other engines."""

from collections import Counter

COLUMNS = 3


def new_figure(rows, size):
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "rushlight", "font.size": 8}
    return plt.subplots(rows, COLUMNS, figsize=size, layout="constrained", squeeze=False)


def draw(ratios, path):
    """`ratios` has, for each group, a ratio for each workload."""
    columns = [[] for _ in range(COLUMNS)]
    for group, found in sorted(ratios.items(), key=lambda each: -len(each[1])):
        min(columns, key=len).extend([(group, None), *found.items()])
    height, worst = max(map(len, columns)), max(max(found.values()) for found in ratios.values())
    figure, grid = new_figure(1, (10, 0.6 + 0.16 * height))
    for axes, rows in zip(grid.flat, columns, strict=True):
        bars = {place: ratio for place, (_, ratio) in enumerate(rows) if ratio is not None}
        colours = ["tab:orange" if ratio <= 1 else "tab:blue" for ratio in bars.values()]
        axes.bar_label(axes.barh(list(bars), list(bars.values()), color=colours), fmt="%.2f", padding=2)
        axes.axvline(1, color="black", linewidth=0.5, zorder=0)
        axes.set_yticks(range(len(rows)), [name for name, _ in rows])
        for label, (_, ratio) in zip(axes.get_yticklabels(), rows, strict=True):
            label.set_fontweight("bold" if ratio is None else "normal")
        axes.set(xlabel="our time over PyTorch's", xlim=(0, 1.2 * max(worst, 1)), ylim=(height, -1))
        axes.tick_params(axis="y", length=0)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def draw_rivals(rates, path):
    """`rates` has, for each job, a rate for each engine that does it."""
    # Each kind of job gets a row. The one with the fewest precisions comes last, and leaves the gap.
    kinds = Counter(job.split(",")[0] for job in rates)
    jobs = [job for kind, _ in kinds.most_common() for job in rates if job.startswith(kind)]
    figure, grid = new_figure(-(-len(jobs) // COLUMNS), (10, 4))
    for axes, job in zip(grid.flat, jobs, strict=False):
        colours = ["tab:orange" if name in ("rushlight", "replayed") else "silver" for name in rates[job]]
        names = ["rushlight, compiled" if name == "replayed" else name for name in rates[job]]
        axes.bar_label(axes.barh(names, list(rates[job].values()), color=colours), fmt="%.0f", padding=2)
        axes.set(title=f"{job} ({'sentences' if 'embedding' in job else 'tokens'}/s)", xticks=[], xmargin=0.2)
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    for axes in grid.flat[len(jobs) :]:
        axes.remove()
    figure.savefig(path, metadata={"Date": None})
