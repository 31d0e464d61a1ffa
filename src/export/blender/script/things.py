"""Dressing each imported object in what USD cannot say."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import bpy
from bpy.types import Material, NodeSocket, NodeTree, Object

from . import SHOT, Entry, Inputs
from .edits import is_users, seal, settle
from .files import load_image, play, portable
from .materials import medium, reaction_zone, shine, surface
from .nodes import Nodes, animate

# The name of the modifier that plays PLY files.
PLAYER = "Flashpot"


@dataclass
class Take:
    folder: Path
    # Simulated seconds in one second of the scene.
    speed: float
    # What every glow is multiplied by.
    gains: list[float]


def give_material(target: Object, shaders: Callable[[Nodes], Inputs]) -> None:
    """Unless it has kept one of the user's."""
    if not any(map(is_users, target.data.materials)):
        material = bpy.data.materials.new(target.name)
        nodes = Nodes(material.node_tree)
        nodes.add("ShaderNodeOutputMaterial", shaders(nodes))
        target.data.materials.clear()
        target.data.materials.append(seal(material))


def dress_volume(target: Object, entry: Entry, take: Take) -> None:
    volume = target.data
    volume.render.clipping, volume.render.precision, volume.render.space = 0, "FULL", "WORLD"
    volume.velocity_unit, volume.velocity_scale = "SECOND", take.speed
    volume.filepath = portable(volume.filepath)

    def shaders(nodes: Nodes) -> Inputs:
        parts = [medium(nodes, look, entry["grids"], take.gains) for look in entry["media"]]
        if "blue" in entry:
            parts.append(reaction_zone(nodes, entry["blue"], take.gains))
        return {"Volume": nodes.sum(parts)}

    give_material(target, shaders)


def dress_mesh(target: Object, entry: Entry, take: Take) -> None:
    if entry.get("flat"):
        target.data.shade_flat()
    # To Cycles a catcher is what the plate has already. So a holdout's shadow is not cast twice.
    matte = entry.get("matte")
    settle(target, {"is_shadow_catcher": matte is not None, "is_holdout": matte == "holdout"})
    give_material(
        target,
        lambda nodes: surface(nodes, entry["material"], "displayColor", take.folder, take.gains),
    )


def geometry_group(name: str) -> NodeTree:
    group = bpy.data.node_groups.new(name, "GeometryNodeTree")
    group.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    return group


def ply_reader(is_still: bool) -> NodeTree:
    """A group of its own, because Blender keeps track only of the paths in a node's inputs."""
    group = geometry_group("Read PLY")
    group.interface.new_socket("Stem", socket_type="NodeSocketString").subtype = "FILE_PATH"
    nodes = Nodes(group)
    stem, time = nodes.out("NodeGroupInput"), nodes.add("GeometryNodeInputSceneTime")
    pattern = "{stem}.ply" if is_still else "{stem}.{frame:04}.ply"
    path = nodes.add("FunctionNodeFormatString", {"Format": pattern})
    frame = nodes.out("FunctionNodeFloatToInt", {0: time.outputs["Frame"]})
    for kind, name, source in (("STRING", "stem", stem), ("INT", "frame", frame)):
        path.format_items.new(kind, name)
        group.links.new(source, path.inputs[name])
    nodes.add("NodeGroupOutput", {0: nodes.out("GeometryNodeImportPLY", {0: path.outputs[0]})})
    return group


def ply_player(name: str, entry: Entry, material: Material, take: Take) -> NodeTree:
    nodes = Nodes(geometry_group(name))

    def named(name: str) -> NodeSocket:
        return nodes.out("GeometryNodeInputNamedAttribute", {"Name": name})

    stem, reader = portable(take.folder / entry["stem"]), ply_reader(entry["still"])
    mesh = nodes.out("GeometryNodeGroup", {"Stem": stem}, node_tree=reader)
    # Blender takes a PLY without vertices for an error, so such a frame is not read.
    switch = nodes.add("GeometryNodeSwitch", {"True": mesh})
    animate(switch.inputs["Switch"], "default_value", entry["filled"])
    inputs = {"Mesh": switch.outputs[0], "Radius": named("radius")}
    points = nodes.out("GeometryNodeMeshToPoints", inputs)
    velocity = nodes.out("ShaderNodeCombineXYZ", dict(enumerate(map(named, ("vx", "vy", "vz")))))
    velocity = nodes.times(velocity, take.speed)
    inputs = {"Geometry": points, "Name": "velocity", "Value": velocity}
    points = nodes.out("GeometryNodeStoreNamedAttribute", inputs, data_type="FLOAT_VECTOR")
    if entry["material"]["kind"] == "embers":
        # To Cycles `temperature` is a volume's grid, and is 0 on points.
        inputs = {"Geometry": points, "Name": "kelvin", "Value": named("temperature")}
        points = nodes.out("GeometryNodeStoreNamedAttribute", inputs)
    inputs = {"Geometry": points, "Material": material}
    nodes.add("NodeGroupOutput", {0: nodes.out("GeometryNodeSetMaterial", inputs)})
    return nodes.tree


def dress_points(target: Object, entry: Entry, take: Take) -> None:
    """Plays the PLY files, which load far faster than the stage's text and hold every point."""
    material = entry["material"]
    # Embers and photons light nothing.
    rays = ("diffuse", "glossy", "transmission", "volume_scatter", "shadow")
    settle(target, {f"visible_{ray}": "brightness" not in material for ray in rays})
    if "brightness" in material:
        give_material(target, lambda nodes: shine(nodes, material, take.gains))
    else:
        give_material(
            target, lambda nodes: surface(nodes, material, "Col", take.folder, take.gains)
        )
    player = target.modifiers.get(PLAYER) or target.modifiers.new(PLAYER, "NODES")
    player.node_group = ply_player(target.name, entry, target.data.materials[0], take)


def dress_light(target: Object, entry: Entry, _take: Take) -> None:
    light = target.data
    light.animation_data_clear()
    light.normalize, light.exposure = True, 0
    # Blender's watts for each unit of our irradiance or intensity.
    watts = {"sun": 1, "area": math.pi}.get(entry["shape"], 4 * math.pi)
    animate(light, "energy", [watts * strength for strength in entry["strength"]])
    animate(light, "color", entry["colour"])
    if entry["shape"] == "sun":
        light.angle = math.radians(entry["angle"])
    elif entry["shape"] == "spot":
        light.spot_size = math.radians(entry["angle"])
        edge, core = (math.cos(light.spot_size / 2 * k) for k in (1, 1 - entry["softness"]))
        light.spot_blend = (core - edge) / (1 - edge)


def dress_camera(target: Object, entry: Entry, take: Take) -> None:
    target.data.sensor_fit = "HORIZONTAL"
    if entry["spans"]:
        target.data.type = "ORTHO"
        animate(target.data, "ortho_scale", entry["spans"])
    target.data.dof.use_dof = bool(entry["stops"])
    if entry["stops"]:
        animate(target.data.dof, "aperture_fstop", entry["stops"])
        animate(target.data.dof, "focus_distance", entry["focus"])
    if plate := SHOT["plate"]:
        background = target.data.background_images.new()
        background.image = load_image(take.folder / plate["file"], plate["is_sequence"])
        background.image.display_aspect = (plate["pixel_aspect"], 1)
        background.alpha, background.frame_method = 1, "CROP"
        target.data.show_background_images = True
        play(background.image_user)


DRESSERS = {
    "volume": dress_volume,
    "mesh": dress_mesh,
    "points": dress_points,
    "light": dress_light,
    "camera": dress_camera,
}
