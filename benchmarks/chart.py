"""Draws the ratios to PyTorch."""


def draw(ratios, path):
    """`ratios` has, for each group, a ratio for each workload."""
    import matplotlib.pyplot as plt

    rows = [(name, ratio, index) for index, group in enumerate(ratios.values()) for name, ratio in group.items()]
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "rushlight", "font.size": 8}
    figure, axes = plt.subplots(figsize=(7, 0.8 + 0.16 * len(rows)), layout="constrained")
    for index, group in enumerate(ratios):
        places = [place for place, row in enumerate(rows) if row[2] == index]
        axes.bar_label(axes.barh(places, [rows[place][1] for place in places], label=group), fmt="%.2f", padding=2)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set(xlabel="rushlight's time over PyTorch's", ylim=(len(rows), -1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(ratios), frameon=False)
    figure.savefig(path, metadata={"Date": None})
