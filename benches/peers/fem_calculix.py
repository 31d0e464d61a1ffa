"""Steel cantilever of linear tetrahedra (C3D4) in CalculiX: tip load, or the first six modes.

Workload (SI units): the beam [0, 1] x [0, 0.1] x [0, 0.08] is cut into 120 x 12 x 12 boxes,
each split into the six Kuhn tetrahedra around its (0,0,0)-(1,1,1) diagonal: 103,680 elements
and 20,449 nodes. E = 210 GPa, Poisson's ratio 0.3, density 7850. All nodes at x = 0 are fixed.
static: 1000 N in -z, shared equally by the nodes at x = 1; gives their mean z displacement.
modes: the six lowest natural frequencies, with a consistent mass matrix.
The time is the whole `ccx` process: reading the deck, assembly, solution and output.
"""

import argparse
import itertools
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from common import report

SIZE = np.array([1.0, 0.1, 0.08])
BOXES = np.array([120, 12, 12])
NODES = np.arange((BOXES + 1).prod()).reshape(BOXES + 1) + 1
STEPS = {
    "static": f"*STATIC\n*CLOAD\nTIP,3,{-1000 / NODES[-1].size:.12g}\n*NODE PRINT,NSET=TIP\nU",
    "modes": "*FREQUENCY\n6",
}


def tetrahedra() -> list[list[int]]:
    paths = []
    for order in itertools.permutations(range(3)):
        edges = np.eye(3, dtype=int)[list(order)]
        path = np.vstack([[0, 0, 0], edges.cumsum(axis=0)])
        paths.append(path if np.linalg.det(edges) > 0 else path[[0, 2, 1, 3]])
    return [NODES[tuple((path + box).T)].tolist() for box in np.ndindex(*BOXES) for path in paths]


def deck(elements: list[list[int]], analysis: str) -> str:
    lines = ["*NODE"]
    for index, node in np.ndenumerate(NODES):
        lines.append(f"{node}," + ",".join(f"{c:.12g}" for c in index * SIZE / BOXES))
    lines.append("*ELEMENT,TYPE=C3D4,ELSET=BEAM")
    lines += [",".join(map(str, [number, *nodes])) for number, nodes in enumerate(elements, 1)]
    for name, face in (("ROOT", NODES[0]), ("TIP", NODES[-1])):
        lines += [f"*NSET,NSET={name},GENERATE", f"{face.min()},{face.max()}"]
    lines += [
        "*MATERIAL,NAME=STEEL",
        "*ELASTIC",
        "210e9,0.3",
        "*DENSITY",
        "7850",
        "*SOLID SECTION,ELSET=BEAM,MATERIAL=STEEL",
        "*BOUNDARY",
        "ROOT,1,3",
        "*STEP",
        STEPS[analysis],
        "*END STEP",
    ]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--analysis", choices=STEPS, default="static")
    parser.add_argument("--deck", type=Path, help="also save the input deck here")
    args = parser.parse_args()

    elements = tetrahedra()
    text = deck(elements, args.analysis)
    if args.deck:
        args.deck.write_text(text)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "beam.inp").write_text(text)
        env = {"OMP_NUM_THREADS": str(os.cpu_count())} | os.environ
        start = time.perf_counter()
        subprocess.run(["ccx", "beam"], cwd=folder, env=env, check=True)
        seconds = time.perf_counter() - start
        rows = [line.split() for line in Path(folder, "beam.dat").read_text().splitlines()]

    # The fourth column is the z displacement in one table and the frequency in the other.
    values = [float(row[3]) for row in rows if row and row[0].isdigit()]
    result = {"tip_m": np.mean(values)} if args.analysis == "static" else {"hertz": values[:6]}
    report(
        "calculix",
        seconds,
        analysis=args.analysis,
        elements=len(elements),
        nodes=NODES.size,
        **result,
    )


if __name__ == "__main__":
    main()
