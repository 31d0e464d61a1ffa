"""Write a trefoil knot as OBJ, and render scenes/glass.toml with Mitsuba 3."""

import time
from pathlib import Path

import mitsuba as mi
import numpy as np
from common import report
from mitsuba_common import mitsuba_parser, rgb

ALONG, AROUND = 240, 32


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def write_knot(path: Path) -> None:
    t = np.linspace(0, 2 * np.pi, ALONG, endpoint=False)
    x, y = np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t)
    spine = np.stack([0.3 * x, 0.3 * y, 0.55 - 0.3 * np.sin(3 * t)], axis=1)
    tangent = unit(np.roll(spine, -1, axis=0) - np.roll(spine, 1, axis=0))
    side = unit(np.cross(tangent, [0, 0, 1]))
    turn = np.linspace(0, 2 * np.pi, AROUND, endpoint=False)[None, :, None]
    normals = side[:, None] * np.cos(turn) + np.cross(tangent, side)[:, None] * np.sin(turn)
    points = spine[:, None] + 0.17 * normals

    def corner(ring: int, step: int) -> str:
        number = ring % ALONG * AROUND + step % AROUND + 1
        return f"{number}//{number}"

    lines = [f"v {x} {y} {z}" for x, y, z in points.reshape(-1, 3)]
    lines += [f"vn {x} {y} {z}" for x, y, z in normals.reshape(-1, 3)]
    for i, j in np.ndindex(ALONG, AROUND):
        lines.append(f"f {corner(i, j)} {corner(i, j + 1)} {corner(i + 1, j + 1)}")
        lines.append(f"f {corner(i, j)} {corner(i + 1, j + 1)} {corner(i + 1, j)}")
    path.write_text("\n".join(lines) + "\n")


def main() -> None:
    args = mitsuba_parser(__doc__, ["path"]).parse_args()
    mi.set_variant(args.variant)
    knot = args.out.with_name("knot.obj")
    write_knot(knot)
    view = mi.ScalarTransform4f().look_at((0, -4, 2.2), (0, 0, 0.4), (0, 0, 1))
    film = {"type": "hdrfilm", "width": 96, "height": 72, "rfilter": {"type": "box"}}
    scene = {
        "type": "scene",
        "integrator": {"type": args.integrator, "max_depth": 33},
        "sensor": {"type": "perspective", "fov": 42, "to_world": view, "film": film},
        "sky": {"type": "constant", "radiance": rgb(0.1)},
        "ground": {
            "type": "rectangle",
            "to_world": mi.ScalarTransform4f().scale(1000),
            "bsdf": {"type": "diffuse", "reflectance": rgb(0.6)},
        },
        "lamp": {
            "type": "sphere",
            "center": (-2, 1.5, 3.5),
            "radius": 0.6,
            "emitter": {"type": "area", "radiance": rgb(20)},
        },
        "knot": {
            "type": "obj",
            "filename": str(knot),
            "bsdf": {"type": "dielectric", "int_ior": 1.5, "ext_ior": 1.0},
        },
    }
    start = time.perf_counter()
    mi.Bitmap(mi.render(mi.load_dict(scene), spp=args.spp, seed=args.seed)).write(str(args.out))
    report("mitsuba", time.perf_counter() - start, spp=args.spp)


if __name__ == "__main__":
    main()
