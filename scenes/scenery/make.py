"""Makes the meshes in this folder, in metres with z up: python3 scenes/scenery/make.py"""

import math
import random
import struct
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

Point = tuple[float, float, float]
WHITE: Point = (1.0, 1.0, 1.0)


class Mesh:
    """Triangles with a linear colour at each vertex, which multiplies the material's."""

    def __init__(self) -> None:
        self.vertices: list[tuple[Point, Point]] = []
        self.triangles: list[tuple[int, int, int]] = []

    def sheet(
        self, rows: Sequence[Sequence[Point]], colour: Callable[[Point], Point] = lambda _: WHITE
    ) -> None:
        first, width = len(self.vertices), len(rows[0])
        self.vertices += [(point, colour(point)) for row in rows for point in row]
        for row in range(len(rows) - 1):
            for at in range(first + row * width, first + (row + 1) * width - 1):
                self.triangles += [(at, at + 1, at + width + 1), (at, at + width + 1, at + width)]

    def solid(self, points: Sequence[Point], faces: Sequence[Sequence[int]], colour: Point) -> None:
        first = len(self.vertices)
        self.vertices += [(point, colour) for point in points]
        for apex, *rest in faces:
            pairs = pairwise(rest)
            self.triangles += [(first + apex, first + b, first + c) for b, c in pairs]

    def box(self, low: Point, high: Point, colour: Point = WHITE) -> None:
        xs, ys, zs = zip(low, high, strict=True)
        faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
        self.solid([(x, y, z) for x in xs for y in ys for z in zs], faces, colour)

    def rod(self, start: Point, end: Point, radii: Sequence[float], colour: Point) -> None:
        upright = abs(end[2] - start[2]) > math.dist(start[:2], end[:2])
        rings = []
        for centre, radius in zip((start, end), radii, strict=True):
            ring = circle(radius, 6)
            rings.append([moved(centre, (u, v, 0) if upright else (u, 0, v)) for u, v in ring])
        self.sheet(rings, lambda _: colour)

    def save(self, name: str) -> None:
        header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(self.vertices)}"]
        header += [f"property float {axis}" for axis in "xyz"]
        header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
        header += [f"element face {len(self.triangles)}"]
        header += ["property list uchar ushort vertex_indices", "end_header\n"]
        body = [struct.pack("<3f3B", *at, *map(srgb, colour)) for at, colour in self.vertices]
        body += [struct.pack("<B3H", 3, *triangle) for triangle in self.triangles]
        Path(__file__).with_name(f"{name}.ply").write_bytes(
            "\n".join(header).encode() + b"".join(body)
        )


def srgb(level: float) -> int:
    level = min(max(level, 0.0), 1.0)
    return round(255 * (12.92 * level if level < 0.0031308 else 1.055 * level ** (1 / 2.4) - 0.055))


def moved(point: Point, by: Point, times: float = 1.0) -> Point:
    return (point[0] + by[0] * times, point[1] + by[1] * times, point[2] + by[2] * times)


def dimmed(colour: Point, share: float) -> Point:
    return moved((0, 0, 0), colour, share)


def circle(radius: float, sides: int) -> list[tuple[float, float]]:
    angles = (math.tau * (side % sides) / sides for side in range(sides + 1))
    return [(radius * math.cos(angle), radius * math.sin(angle)) for angle in angles]


def noise(x: float, y: float) -> float:
    """Smooth, from -1 to 1, with features one unit across."""
    total = 0.0
    for i in (math.floor(x), math.floor(x) + 1):
        for j in (math.floor(y), math.floor(y) + 1):
            u, v = 1 - abs(x - i), 1 - abs(y - j)
            level = random.Random(i * 7919 + j * 104729 + 10**9).uniform(-1, 1)
            total += level * u * u * (3 - 2 * u) * v * v * (3 - 2 * v)
    return total


def weathered(point: Point) -> Point:
    """Dirt splashed up from the ground, and streaks that rain has left."""
    x, y, z = point
    streak = max(0.0, noise(9 * (x + 1.7 * y), 0.7 * z) + noise(2 * (x - y), 2 * z) / 2)
    dirt = min(1.0, 0.55 * math.exp(-z / 0.15) + 0.5 * streak)
    return (1 - 0.45 * dirt, 1 - 0.65 * dirt, 1 - 0.78 * dirt)


def drum() -> Mesh:
    """A 200-litre drum. It hides the cylinder of 0.29 by 0.88 m that the gas meets."""
    wall = [(0.3, 0.0), (0.302, 0.012), (0.293, 0.022), (0.293, 0.03), (0.293, 0.15)]
    for hoop in (0.3, 0.59):
        ridge = [(0.293, -0.03), (0.294, -0.02), (0.304, -0.006), (0.304, 0.006), (0.294, 0.02)]
        wall += [(radius, hoop + z) for radius, z in [*ridge, (0.293, 0.03), (0.293, 0.14)]]
    wall += [(0.293, 0.865), (0.293, 0.872), (0.302, 0.88), (0.302, 0.895), (0.29, 0.898)]
    wall += [(0.286, 0.883), (0.28, 0.882), (0.0, 0.884)]
    mesh = Mesh()
    mesh.sheet([[(x, y, z) for x, y in circle(radius, 48)] for radius, z in wall], weathered)
    return mesh


def container() -> Mesh:
    """A 20-foot shipping container, with its doors toward +x."""
    mesh, (x, y, z) = Mesh(), (3.03, 1.22, 2.59)
    heights = [0.1, 0.3, 0.8, 1.4, 2.0, 2.5]

    def ribs(half: float) -> list[tuple[float, float]]:
        count = round(2 * half / 0.07)
        return [(half * (2 * at / count - 1), 0.015 + 0.036 * (at // 2 % 2)) for at in range(count)]

    for side in (-1, 1):
        mesh.sheet([[(u, side * (y - v), h) for u, v in ribs(x)] for h in heights], weathered)
        mesh.sheet([[(side * (x - v), u, h) for u, v in ribs(y)] for h in heights], weathered)
        for end in (-1, 1):
            u, v = end * (x - 0.08), side * (y - 0.08)
            mesh.box((u - 0.085, v - 0.085, 0), (u + 0.085, v + 0.085, z + 0.01), (0.7, 0.6, 0.55))
        for across in (0.25, 0.8):
            foot = (x + 0.03, side * across, 0.05)
            mesh.rod(foot, moved(foot, (0, 0, 2.5)), (0.02, 0.02), WHITE)
    mesh.box((-x, -y, 0.02), (x, y, 0.17), (0.55, 0.42, 0.35))
    mesh.box((-x, -y, z - 0.11), (x, y, z), (0.85, 0.8, 0.75))
    return mesh


def barrier() -> Mesh:
    """A concrete road barrier, 2 m long."""
    half = [(0.3, 0.0), (0.3, 0.08), (0.125, 0.33), (0.085, 0.79), (0.065, 0.81)]
    outline = half + [(-y, z) for y, z in reversed(half)]
    mesh = Mesh()
    mesh.sheet([[(x / 12, y, z) for y, z in outline] for x in range(-12, 13)], weathered)
    for x in (-1.0, 1.0):
        mesh.sheet([[(x, y, z), (x, -y, z)] for y, z in half], weathered)
    return mesh


def power_line(dice: random.Random) -> Mesh:
    """Nine poles 30 m apart along +y, and the wires that sag between them."""
    mesh, wood, wire = Mesh(), (0.16, 0.11, 0.075), (0.04, 0.04, 0.04)
    tops = [(dice.gauss(0, 0.12), 30.0 * pole, dice.uniform(7.8, 8.2)) for pole in range(9)]
    for top, following in zip(tops, [*tops[1:], None], strict=True):
        mesh.rod((0, top[1], 0), top, (0.15, 0.1), wood)
        mesh.box(moved(top, (-1.1, -0.2, -0.55)), moved(top, (1.1, -0.1, -0.43)), wood)
        for across in (-1.0, -0.4, 1.0):
            pin = moved(top, (across, -0.15, -0.25))
            mesh.rod(moved(pin, (0, 0, -0.2)), pin, (0.06, 0.035), (0.4, 0.38, 0.35))
            if following is None:
                continue
            span = moved(following, top, -1)
            shares = [at / 12 for at in range(13)]
            path = [moved(moved(pin, span, at), (0, 0, -3 * at * (1 - at))) for at in shares]
            for start, end in pairwise(path):
                mesh.rod(start, end, (0.012, 0.012), wire)
    return mesh


def hills() -> Mesh:
    """Ranges from 1 to 9 km away, across 130° around +y."""

    def ground(bearing: float, distance: float) -> Point:
        x, y = distance * math.sin(bearing), distance * math.cos(bearing)
        height = 0.0
        for octave in range(6):
            scale = 2.1**octave / 1700
            ridge = 1 - 2 * abs(noise(x * scale + 7.3 * octave, y * scale - 3.1 * octave))
            height += ridge * 0.46**octave
        rise = math.log(distance / 1000) / math.log(9)
        return (x, y, distance * 0.036 * rise**0.8 * (0.75 + height) - 1)

    bearings = [math.radians(at * 0.3 - 65) for at in range(434)]
    mesh = Mesh()
    mesh.sheet([[ground(at, 1000 * 9 ** (ring / 35)) for at in bearings] for ring in range(36)])
    return mesh


def scrub(dice: random.Random) -> Mesh:
    """Stones and tufts of dry grass on 20 by 20 m, with a bare patch in the middle."""
    mesh = Mesh()

    def spot(bare: float) -> Point:
        while True:
            x, y = dice.uniform(-10, 10), dice.uniform(-10, 10)
            if math.hypot(x, y) > bare * dice.uniform(0.6, 1.6) and (
                noise(x / 2.2, y / 2.2) > dice.uniform(-0.5, 0.7)
            ):
                return (x, y, 0.0)

    for _ in range(1500):
        centre, size = spot(0.5), min(0.018 * dice.paretovariate(2.2), 0.085)
        points = [(*rim, 0.0) for rim in circle(1, 5)[:5]] + [(0.5, 0.1, 0.6), (-0.5, 0.0, 0.5)]
        points = [moved(at, (dice.gauss(0, 0.2), dice.gauss(0, 0.2), 0)) for at in points]
        faces = [(5, 4, 0, 1, 6), (6, 1, 2, 3, 4, 5)]
        colour = dimmed((0.36, 0.31, 0.26), dice.uniform(0.45, 1.1))
        mesh.solid([moved(centre, at, size) for at in points], faces, colour)
    for _ in range(260):
        centre, height = spot(3), dice.uniform(0.1, 0.34)
        straw = moved((0.4, 0.31, 0.15), (-0.26, -0.16, -0.1), dice.random())
        for _ in range(36):
            lean = (dice.gauss(0, 0.45), dice.gauss(0, 0.45), dice.uniform(0.4, 1))
            root = moved(centre, (lean[0], lean[1], 0), 0.4 * height)
            edge = (dice.gauss(0, 0.006), dice.gauss(0, 0.006), 0.0)
            blade = [moved(root, edge), moved(root, edge, -1), moved(root, lean, height)]
            mesh.solid(blade, [(0, 1, 2)], dimmed(straw, dice.uniform(0.7, 1.2)))
    return mesh


def trees(dice: random.Random) -> Mesh:
    """A hedgerow of trees, 100 m along x."""
    mesh = Mesh()

    def within(radius: float) -> Point:
        while True:
            point = (dice.uniform(-1, 1), dice.uniform(-1, 1), dice.uniform(-1, 1))
            if math.hypot(*point) < 1:
                return dimmed(point, radius)

    for tree in range(16):
        foot = (6.4 * tree - 50 + dice.uniform(-3, 3), dice.uniform(-6, 6), 0.0)
        height = dice.uniform(7, 13) if dice.random() < 0.6 else dice.uniform(3, 5)
        fork = moved(foot, (0, 0, 0.3 * height))
        mesh.rod(foot, fork, (0.03 * height, 0.02 * height), (0.07, 0.055, 0.04))
        for _ in range(round(1.8 * height)):
            bough = moved(moved(foot, (0, 0, 0.55 * height)), within(0.42 * height))
            green = dimmed((0.06, 0.1, 0.03), dice.uniform(0.6, 1.3))
            for _ in range(48):
                spray = moved(bough, within(0.9 + 0.06 * height))
                mesh.solid([moved(spray, within(0.65)) for _ in range(3)], [(0, 1, 2)], green)
    return mesh


def main() -> None:
    for fixed in (drum, container, barrier, hills):
        fixed().save(fixed.__name__)
    for varied in (power_line, scrub, trees):
        varied(random.Random(1)).save(varied.__name__.replace("_", "-"))


if __name__ == "__main__":
    main()
