"""Time workloads beside an earlier build, turn by turn, and print the ratios.

    python benches/releases.py EARLIER [cloud] [fireball] [caustic] [groups] [lamps] [solvers]

EARLIER is a binary built from history. The first three workloads are those of compare.py, and
`groups` and `lamps` compare this build with itself. `solvers` simulates gas, powder and liquid.
Use an idle machine.
Needs a Python 3.11 with benches/requirements.txt.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from compare import HERE, PEERS, Bench, result_of
from timing import timed


@dataclass
class Builds:
    earlier: Path
    current: Path
    folder: Path
    repeats: int

    def race(self, work: str, first: Callable[[], float], second: Callable[[], float]) -> None:
        """Prints the best seconds of each, and the second's over the first's."""
        turns = [(first(), second()) for _ in range(self.repeats)]
        before, after = (min(times) for times in zip(*turns, strict=True))
        print(f"| {work} | {before:.2f} | {after:.2f} | {after / before:.2f} |", flush=True)

    def render(self, binary: Path, scene: Path, *options: object) -> Callable[[], float]:
        line = [binary, "render", scene, "-o", self.folder / binary.name, "--force", *options]
        return lambda: timed(list(map(str, line))).seconds

    def both(self, work: str, scene: Path, *options: object) -> None:
        self.race(work, *(self.render(it, scene, *options) for it in (self.earlier, self.current)))


def cloud(builds: Builds) -> None:
    volume = builds.folder / "cloud.vdb"
    result_of(sys.executable, PEERS / "make_cloud.py", "--out", volume)
    file = f"--set=volume.cloud.file={json.dumps(str(volume), ensure_ascii=False)}"
    for method, samples in (("path", 64), ("march", 1)):
        edits = f"--set=render.method='{method}'", f"--set=render.samples={samples}"
        builds.both(f"`cloud.toml`, `{method}`", HERE / "scenes" / "cloud.toml", file, *edits)


def fireball(builds: Builds) -> None:
    def render(binary: Path) -> Callable[[], float]:
        bench = Bench(binary, builds.folder / binary.name, 1)
        bench.fireball("simulate")
        edits = ("camera.shutter=0", "gas.look.embers=0", "render.samples=64")
        return lambda: bench.fireball("render", *edits)

    builds.race("A fireball, `path`", render(builds.earlier), render(builds.current))


def caustic(builds: Builds) -> None:
    builds.both("`caustic.toml`", HERE / "scenes" / "caustic.toml")


def lamplit(builds: Builds, name: str, count: int, render: str) -> Callable[[], float]:
    """A ball on the ground under a square of lamps, which are as bright together at any count."""
    side = round(count**0.5 + 0.49)
    lamps = (
        f"light.l{at} = {{ position = [{8 * (at % side) / side - 4}, {8 * (at // side) / side - 4}"
        f", 3], intensity = {40 / count}, kind.point.radius = 0.03 }}\n"
        for at in range(count)
    )
    scene = builds.folder / f"{name}.toml"
    scene.write_text(
        "format = 1\ncamera.position = [0, -6, 2]\nground = {}\n"
        "object.ball = { shape.sphere.radius = 1, position = [0, 0, 1] }\n"
        f"render = {{ size = [640, 360], {render} }}\n{''.join(lamps)}"
    )
    return builds.render(builds.current, scene)


def groups(builds: Builds) -> None:
    for method in ("path", "photon", "march"):
        plain = f"method = '{method}'" + ", samples = 16" * (method == "photon")
        one, eight = plain, f"{plain}, layers = ['lights']"
        renders = lamplit(builds, "one", 8, one), lamplit(builds, "eight", 8, eight)
        builds.race(f"No groups and eight, `{method}`", *renders)


def lamps(builds: Builds) -> None:
    for method in ("path", "march"):
        renders = (lamplit(builds, f"l{n}", n, f"method = '{method}'") for n in (10, 1000))
        builds.race(f"10 lamps and 1,000, `{method}`", *renders)


def solvers(builds: Builds) -> None:
    def simulate(binary: Path, scene: Path, *options: str) -> Callable[[], float]:
        folder = builds.folder / scene.stem / binary.name
        line = [binary, "simulate", scene, "-o", folder, "--force", *options]
        return lambda: timed(list(map(str, line))).seconds

    for name, *options in (
        ("plume", "--frames=24"),
        ("fireball", "--quality=draft", "--frames=12"),
        ("dam-break", "--frames=2"),
    ):
        scene = HERE / "scenes" / f"{name}.toml"
        turns = (simulate(it, scene, *options) for it in (builds.earlier, builds.current))
        builds.race(f"`{scene.name}`", *turns)


def main() -> None:
    everything = (cloud, fireball, caustic, groups, lamps, solvers)
    workloads = {work.__name__: work for work in everything}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("earlier", type=Path, help="the binary to compare with")
    parser.add_argument("workloads", nargs="*", help=f"{', '.join(workloads)}; by default all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--flashpot", type=Path, help="a binary to time, in place of a new build")
    parser.add_argument("--keep", type=Path, help="a folder for caches to reuse")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(workloads):
        parser.error(f"unknown workload {unknown.pop()}: choose from {', '.join(workloads)}")
    if not args.flashpot:
        subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=HERE.parent, check=True)
    current = args.flashpot or HERE.parent / "target" / "release" / "flashpot"
    if current.name == args.earlier.name:
        parser.error("the two binaries need different names, which name their output folders")

    print("| Work | First, in seconds | Second | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.workloads or workloads:
            folder = Path(args.keep or scratch).resolve() / name
            folder.mkdir(parents=True, exist_ok=True)
            workloads[name](Builds(args.earlier, current, folder, args.repeats))


if __name__ == "__main__":
    main()
