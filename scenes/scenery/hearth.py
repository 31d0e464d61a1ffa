"""Makes the meshes of the campfire, in metres with z up: python3 scenes/scenery/hearth.py"""

import math
import random

from make import Mesh, Point, circle, dimmed, moved, noise

# The foot, the top and the radius of each log. campfire.toml has a cylinder inside each.
LOGS: list[tuple[Point, Point, float]] = [
    ((0.36, 0.1, 0.03), (-0.04, 0.02, 0.27), 0.04),
    ((-0.03, 0.38, 0.03), (0.03, -0.03, 0.33), 0.045),
    ((-0.38, 0.06, 0.03), (0.02, 0.05, 0.2), 0.042),
    ((-0.24, -0.29, 0.03), (0.0, -0.03, 0.24), 0.034),
    ((0.3, -0.24, 0.04), (-0.16, -0.08, 0.07), 0.044),
]
CHAR: Point = (0.018, 0.016, 0.015)
BARK: Point = (0.13, 0.085, 0.055)
ASH: Point = (0.3, 0.29, 0.28)


def blended(a: Point, b: Point, share: float) -> Point:
    share = min(max(share, 0.0), 1.0)
    return moved(dimmed(a, 1 - share), b, share)


def on_log(log: tuple[Point, Point, float], along: float, turn: float, height: float) -> Point:
    """`along` and `turn` run from 0 to 1, and `height` is over the log's radius."""
    foot, top, radius = log
    x, y, z = dimmed(moved(top, foot, -1), 1 / math.dist(foot, top))
    level = math.hypot(x, y)
    across, up = (-y / level, x / level, 0.0), (-z * x / level, -z * y / level, level)
    cosine, sine = math.cos(math.tau * turn), math.sin(math.tau * turn)
    knots = 1.12 + 0.16 * noise(3 * along + 1.3 * cosine + 40 * foot[0], 1.3 * sine)
    outward = moved(dimmed(across, cosine), up, sine)
    return moved(blended(foot, top, along), outward, radius * knots * height)


def heat(point: Point) -> float:
    """From 1 in the middle of the fire to 0 outside it."""
    edge = 0.3 + 0.06 * noise(14 * point[0], 14 * point[1] + 9 * point[2])
    return min(max((edge - math.hypot(*point[:2])) / 0.12, 0.0), 1.0)


def glow_at(point: Point, glows: list[Mesh], dice: random.Random) -> Mesh:
    """The meshes that glow are in order from the hottest, which is in the middle."""
    distance = math.hypot(*point) / 0.14 + dice.uniform(-0.7, 0.7)
    return glows[min(max(int(distance), 0), len(glows) - 1)]


def add_log(
    log: tuple[Point, Point, float], wood: Mesh, glows: list[Mesh], dice: random.Random
) -> None:
    """Tiles of bark, which shrink into char near the fire and show the glow between them."""
    strips = 11
    for strip in range(strips):
        start = 0.0
        while start < 1:
            middle = on_log(log, start, strip / strips, 1)
            burnt = heat(middle)
            end = min(start + dice.uniform(0.03, 0.07) * (2.5 - 1.5 * burnt), 1.0)
            gap, crown = burnt * dice.uniform(-0.04, 0.13) - 0.02, dice.uniform(1.02, 1.12)
            colour = blended(BARK, CHAR, 4 * burnt + 0.4 * dice.random())
            colour = blended(colour, ASH, burnt * dice.uniform(-1.2, 0.5))
            steps = [(gap, 0.9), (gap + 0.12, crown), (0.88 - gap, crown), (1 - gap, 0.9)]
            rows = []
            for u, first in steps:
                along = start + (end - start) * u
                sway = 0.35 * noise(9 * along, 0.6 * strip)
                rows.append(
                    [
                        on_log(log, along, (strip + v + sway) / strips, min(first, second))
                        for v, second in steps
                    ]
                )
            wood.sheet(rows, lambda _, colour=colour: colour)  # type: ignore[misc]
            start = end
    turns = [side / 12 for side in range(13)]
    for ring in range(20):
        rows = [[on_log(log, (ring + end) / 20, turn, 0.92) for turn in turns] for end in (0, 1)]
        core = glow_at(rows[0][0], glows, dice) if heat(rows[0][0]) > 0.3 else wood
        core.sheet(rows, lambda _: CHAR)
    for end, colour in ((0, (0.3, 0.2, 0.11)), (1, CHAR)):
        rings = [[on_log(log, end, turn, height) for turn in turns] for height in (0, 1)]
        wood.sheet(rings, lambda _, colour=colour: colour)  # type: ignore[misc]


def add_lump(mesh: Mesh, centre: Point, size: float, colour: Point, dice: random.Random) -> None:
    """A ball that random planes have chipped."""
    sides = 24 if size > 0.04 else 6
    normals = [(dice.gauss(0, 1), dice.gauss(0, 1), dice.gauss(0, 1)) for _ in range(22)]
    planes = [dimmed(normal, dice.uniform(1, 1.6) / math.hypot(*normal)) for normal in normals]
    rows = []
    for ring in range(sides // 2 + 1):
        angle = math.pi * ring / (sides // 2)
        ways = [(x, y, math.cos(angle)) for x, y in circle(math.sin(angle), sides)]
        reach = [
            max(0.9, *(sum(a * b for a, b in zip(way, plane, strict=True)) for plane in planes))
            for way in ways
        ]
        rows.append(
            [
                moved(centre, (x, y, 0.75 * z), size / far)
                for (x, y, z), far in zip(ways, reach, strict=True)
            ]
        )
    mesh.sheet(rows, lambda at: dimmed(colour, 1 + 0.4 * noise(40 * at[0], 40 * (at[1] + at[2]))))


def main() -> None:
    dice, wood, stones, glows = random.Random(1), Mesh(), Mesh(), [Mesh(), Mesh(), Mesh()]
    for log in LOGS:
        add_log(log, wood, glows, dice)
    for _ in range(520):
        angle, distance = dice.uniform(0, math.tau), 0.42 * math.sqrt(dice.random())
        at = (distance * math.cos(angle), distance * math.sin(angle), dice.uniform(0, 0.012))
        if dice.random() < 0.55 * heat(at) + 0.015:
            add_lump(glow_at(at, glows, dice), at, dice.uniform(0.004, 0.018), CHAR, dice)
        else:
            add_lump(
                wood,
                at,
                dice.uniform(0.008, 0.034),
                blended(CHAR, ASH, dice.uniform(-1, 0.7)),
                dice,
            )
    angle = 0.0
    while angle < math.tau - 0.2:
        size, distance = dice.uniform(0.085, 0.15), dice.uniform(0.5, 0.57)
        at = (distance * math.cos(angle), distance * math.sin(angle), 0.15 * size)
        add_lump(stones, at, size, dimmed((1, 0.94, 0.86), dice.uniform(0.4, 0.7)), dice)
        angle += 3.1 * size
    names = ["firewood", "stones", "coals-1", "coals-2", "coals-3"]
    for mesh, name in zip([wood, stones, *glows], names, strict=True):
        mesh.save(name)


if __name__ == "__main__":
    main()
