import argparse
import statistics
from itertools import groupby

from benchmarks import (
    chart,
    compiled,
    engines,
    footprint,
    growth,
    hub,
    jagged,
    limits,
    profiling,
    ranks,
    recomputation,
    scaling,
    sentences,
    sharing,
    sparse,
)
from benchmarks.race import Race
from benchmarks.workloads import ON_NUMPY, WORKLOADS

PARTS = [
    *dict.fromkeys(group for group, _ in WORKLOADS.values()),
    "numpy",
    "limits",
    "growth",
    "sharing",
    "scaling",
    "padding",
    "scipy",
    "sentences",
    "engines",
    "fusion",
    "recomputation",
    "profiler",
    "ranks",
    "footprint",
    "first_embedding",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time rushlight against PyTorch.")
parser.add_argument(
    "only", nargs="*", metavar="NAME", help=f"parts: {', '.join(PARTS)}; workloads: {', '.join(WORKLOADS)}"
)
parser.add_argument("--rounds", type=int, default=9, help="how many pairs of turns")
parser.add_argument("--sentences", type=int, default=1024, help="how many to embed")
parser.add_argument("--chart", metavar="FILE", help="draw the ratios to PyTorch there")
parser.add_argument("--rivals", metavar="FILE", help="draw the rates beside other engines there")
options = parser.parse_args()
if unknown := set(options.only) - {*PARTS, *WORKLOADS, "blas"}:
    parser.error(f"there is no part or workload {min(unknown)!r}")
if min(options.rounds, options.sentences) < 1:
    parser.error("--rounds and --sentences must be at least 1")


def chosen(*names):
    return not options.only or not set(names).isdisjoint(options.only)


def table(rival, names):
    ratios = {}
    print(f"\n{'':22}{rival:>14}{'rushlight':>14}{'ratio':>8}")
    # Each group gets new processes. After `hub` has installed rushlight as torch, a workload could not tell them apart.
    for group, members in groupby(names, key=lambda name: WORKLOADS[name][0]):
        with Race(rival) as race:
            for name in members:
                theirs, ours, ratio = race.run(name, options.rounds)
                ratios.setdefault(group, {})[name] = ratio
                print(f"{name:22}{theirs * 1e6:11.1f} us{ours * 1e6:11.1f} us{ratio:8.2f}", flush=True)
    print(
        "geometric means:",
        ", ".join(f"{group} {statistics.geometric_mean(each.values()):.2f}" for group, each in ratios.items()),
    )
    return ratios


if names := [name for name, (group, _) in WORKLOADS.items() if chosen(name, group)]:
    found = table("torch", names)
    if options.chart:
        chart.draw(found, options.chart)
if chosen("numpy", "blas"):
    table("numpy", ON_NUMPY)
if chosen("limits"):
    limits.report()
if chosen("growth"):
    growth.report()
if chosen("sharing"):
    sharing.report()
if chosen("scaling"):
    scaling.report(options.rounds)
if chosen("padding"):
    jagged.report(options.rounds)
if chosen("scipy"):
    sparse.report(options.rounds)
rates = sentences.report(options.sentences) if chosen("sentences") else {}
rates |= engines.report(options.rounds) if chosen("engines") else {}
if rates and options.rivals:
    chart.draw_rivals(rates, options.rivals)
if chosen("fusion"):
    compiled.report(options.rounds)
if chosen("recomputation"):
    recomputation.report(options.rounds)
if chosen("profiler"):
    profiling.report(options.rounds)
if chosen("ranks"):
    ranks.report(options.rounds)
if chosen("footprint"):
    footprint.report()
if chosen("first_embedding"):
    hub.report(options.rounds)
