"""Opens this Flashpot shot in Blender 5.0 or later.

Run `blender -P blender.py`, or open it in the text editor and run it, or use `runpy.run_path`
under the `bpy` module. It imports stage.usda from its own folder, then adds what USD cannot say.
"""

import contextlib
import json
import math
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Node, NodeSocket, NodeTree, Object, Scene, World, bpy_struct

Entry = dict[str, Any]
Inputs = dict[Any, Any]

# A list in place of a value has one item for each frame, or a single one for all time.
SHOT: Entry = json.loads(r"""{}""")


def shot_folder() -> Path:
    """In the text editor __file__ is no real path, but the text knows where it came from."""
    text = getattr(bpy.context.space_data, "text", None)
    if text is None and not Path(__file__).is_file():
        text = bpy.data.texts.get(Path(__file__).name)
    folder = Path(bpy.path.abspath(text.filepath) if text else __file__).resolve().parent
    if not (folder / "stage.usda").is_file():
        raise FileNotFoundError(f"there is no stage.usda in {folder}: keep blender.py beside it")
    return folder


def portable(path: Path | str) -> str:
    """Relative to the .blend. One that is new gets relative paths when it is first saved."""
    if bpy.data.filepath:
        # There is no relative path to another drive.
        with contextlib.suppress(ValueError):
            return str(bpy.path.relpath(str(path)))
    return str(path)


def animate(owner: bpy_struct, name: str, values: list[Any]) -> None:
    for frame, value in enumerate(values, SHOT["frames"][0]):
        setattr(owner, name, value)
        if len(values) > 1:
            owner.keyframe_insert(name, frame=frame)


class Nodes:
    """Builds a tree of nodes from left to right. Inputs take values or other nodes' outputs."""

    def __init__(self, tree: NodeTree) -> None:
        self.tree = tree
        self.columns: dict[str, int] = {}
        tree.nodes.clear()

    def add(self, kind: str, inputs: Inputs | None = None, **settings: object) -> Node:
        node, column = self.tree.nodes.new(kind), 0
        for name, value in settings.items():
            setattr(node, name, value)
        for name, value in (inputs or {}).items():
            if isinstance(value, NodeSocket):
                self.tree.links.new(value, node.inputs[name])
                column = max(column, self.columns[value.node.name] + 1)
            else:
                is_colour = node.inputs[name].type == "RGBA"
                node.inputs[name].default_value = (*value, 1) if is_colour else value
        node.location = (300 * column, -260 * list(self.columns.values()).count(column))
        self.columns[node.name] = column
        return node

    def out(self, kind: str, inputs: Inputs | None = None, **settings: object) -> NodeSocket:
        return self.add(kind, inputs, **settings).outputs[0]

    def math(self, operation: str, *inputs: object) -> NodeSocket:
        return self.out("ShaderNodeMath", dict(enumerate(inputs)), operation=operation)

    def times(self, a: object, b: object) -> NodeSocket:
        return self.out("ShaderNodeVectorMath", {0: a, 1: b}, operation="MULTIPLY")

    def sum(self, shaders: list[NodeSocket]) -> NodeSocket:
        if len(shaders) == 1:
            return shaders[0]
        return self.out("ShaderNodeAddShader", {0: shaders[0], 1: self.sum(shaders[1:])})

    def value(self, label: str, values: list[float]) -> NodeSocket:
        socket = self.out("ShaderNodeValue", label=label)
        animate(socket, "default_value", values)
        return socket

    def colour(self, label: str, values: list[list[float]]) -> NodeSocket:
        socket = self.out("ShaderNodeRGB", label=label)
        animate(socket, "default_value", [(*colour, 1) for colour in values])
        return socket

    def attribute(self, name: str, output: str = "Fac") -> NodeSocket:
        return self.add("ShaderNodeAttribute", attribute_name=name).outputs[output]

    def blackbody(self, kelvin: NodeSocket) -> tuple[NodeSocket, NodeSocket]:
        """Planck's hue and luminance. Blender's own blackbody grows far too slowly with heat."""
        coldest, stops = SHOT["blackbody"]["coldest"], SHOT["blackbody"]["stops"]
        brightest, dimmest = stops[0][2], stops[-1][2]
        ramp = self.add("ShaderNodeValToRGB", {0: self.math("DIVIDE", coldest, kelvin)})
        ramp.label, elements = "Planck's law", ramp.color_ramp.elements
        elements.remove(elements[1])
        for index, (along, hue, logarithm) in enumerate(stops):
            element = elements.new(along) if index else elements[0]
            element.position = along
            element.color = (*hue, (logarithm - dimmest) / (brightest - dimmest))
        logarithm = self.math("MULTIPLY_ADD", ramp.outputs["Alpha"], brightest - dimmest, dimmest)
        glows = self.math("GREATER_THAN", kelvin, coldest)
        return ramp.outputs["Color"], self.math("MULTIPLY", self.math("EXPONENT", logarithm), glows)


def new_material(target: Object) -> Nodes:
    material = bpy.data.materials.new(target.name)
    target.data.materials.clear()
    target.data.materials.append(material)
    return Nodes(material.node_tree)


def medium(nodes: Nodes, look: Entry, grids: list[str]) -> NodeSocket:
    """Principled Volume has one extinction, so two colours make up the difference per channel."""
    peak = max(look["tint"])
    scattered = [a * t / peak for a, t in zip(look["albedo"], look["tint"], strict=True)]
    absorbed = [(1 - a) * t / peak for a, t in zip(look["albedo"], look["tint"], strict=True)]
    kept = [(1 - a / max(1 - s, 1e-6)) ** 2 for a, s in zip(absorbed, scattered, strict=True)]
    density = nodes.math("MULTIPLY", nodes.value("Density scale", look["density_scale"]), peak)
    inputs = {
        "Color": scattered,
        "Absorption Color": kept,
        "Density": density,
        "Density Attribute": look["grid"],
        "Anisotropy": look["anisotropy"],
        "Temperature": look["kelvin"],
    }
    if look["grid"] == "density" and "emission" in grids:
        inputs["Emission Color"] = nodes.attribute("emission", "Color")
        inputs["Emission Strength"] = 1
    elif look["glows"]:
        kelvin = nodes.math("MULTIPLY", nodes.attribute("temperature"), look["kelvin"])
        hue, luminance = nodes.blackbody(kelvin)
        extinction = nodes.math("MULTIPLY", nodes.attribute(look["grid"]), density)
        strength = nodes.math("MULTIPLY", luminance, nodes.value("Emission", look["emission"]))
        inputs["Emission Color"] = nodes.times(hue, absorbed)
        inputs["Emission Strength"] = nodes.math("MULTIPLY", extinction, strength)
    return nodes.out("ShaderNodeVolumePrincipled", inputs)


def reaction_zone(nodes: Nodes, blue: Entry) -> NodeSocket:
    """The blue of a gas flame, in step with the heat release, which is flame / (1 - flame)."""
    flame = nodes.attribute("flame")
    release = nodes.math(
        "DIVIDE", flame, nodes.math("MAXIMUM", nodes.math("SUBTRACT", 1, flame), 2.5e-4)
    )
    strength = nodes.math("MULTIPLY", release, nodes.value("Blue", blue["brightness"]))
    return nodes.out("ShaderNodeEmission", {"Color": blue["colour"], "Strength": strength})


def dress_volume(target: Object, entry: Entry, _folder: Path) -> None:
    volume = target.data
    volume.render.clipping, volume.render.precision, volume.render.space = 0, "FULL", "WORLD"
    volume.velocity_unit, volume.velocity_scale = "SECOND", SHOT["speed"]
    volume.filepath = portable(volume.filepath)
    nodes = new_material(target)
    shaders = [medium(nodes, look, entry["grids"]) for look in entry["media"]]
    if "blue" in entry:
        shaders.append(reaction_zone(nodes, entry["blue"]))
    nodes.add("ShaderNodeOutputMaterial", {"Volume": nodes.sum(shaders)})


def albedo(nodes: Nodes, texture: Entry, folder: Path) -> NodeSocket:
    if "plain" in texture:
        return nodes.colour("Albedo", [texture["plain"]])
    coordinates = nodes.add("ShaderNodeTexCoord").outputs
    if "image" in texture:
        place = nodes.times(coordinates["UV"], (*texture["scale"], 1))
        image = bpy.data.images.load(portable(folder / texture["image"]))
        return nodes.out("ShaderNodeTexImage", {"Vector": place}, image=image)
    place = nodes.attribute("rest", "Vector") if texture.get("on_rest") else coordinates["Object"]
    if "checker" in texture:
        # Just inside, or a face that lies between two layers of cubes would speckle.
        inward = nodes.times(coordinates["Normal"], (-1e-3 * texture["size"],) * 3)
        place = nodes.out("ShaderNodeVectorMath", {0: place, 1: inward})
        dark, light = texture["checker"]
        inputs = {"Vector": place, "Color1": light, "Color2": dark, "Scale": 1 / texture["size"]}
        return nodes.out("ShaderNodeTexChecker", inputs)
    inputs = {"Vector": place, "Scale": 0.4 / texture["size"], "Detail": 9}
    noise = nodes.out("ShaderNodeTexNoise", inputs | {"Roughness": 0.65})
    ramp = nodes.add("ShaderNodeValToRGB", {0: noise})
    stops = zip(ramp.color_ramp.elements, (0.4, 0.6), texture["mottled"], strict=True)
    for element, position, colour in stops:
        element.position, element.color = position, (*colour, 1)
    return ramp.outputs["Color"]


def surface(nodes: Nodes, material: Entry, tint: str, folder: Path) -> Inputs:
    """The shaders for the material's output. `tint` names the vertices' colours."""
    colour = albedo(nodes, material["albedo"], folder)
    if material["tinted"] and material["kind"] != "glass":
        colour = nodes.times(colour, nodes.attribute(tint, "Color"))
    if material["kind"] == "matte":
        shader = nodes.out("ShaderNodeBsdfDiffuse", {"Color": colour})
    else:
        inputs = {"Base Color": colour, "Roughness": material["roughness"], "IOR": material["ior"]}
        inputs["Metallic"] = material["kind"] == "metal"
        inputs["Transmission Weight"] = material["kind"] == "glass"
        shader = nodes.out("ShaderNodeBsdfPrincipled", inputs)
    if "translucency" in material:
        through = nodes.out("ShaderNodeBsdfTranslucent", {"Color": colour})
        mixed = {0: material["translucency"], 1: shader, 2: through}
        shader = nodes.out("ShaderNodeMixShader", mixed)
    if "emission" in material:
        glow = {"Color": nodes.colour("Emission", material["emission"])}
        shader = nodes.sum([shader, nodes.out("ShaderNodeEmission", glow)])
    if not any(material.get("absorption", [])):
        return {"Surface": shader}
    peak = max(material["absorption"])
    inside = {"Color": [1 - level / peak for level in material["absorption"]], "Density": peak}
    return {"Surface": shader, "Volume": nodes.out("ShaderNodeVolumeAbsorption", inside)}


def dress_mesh(target: Object, entry: Entry, folder: Path) -> None:
    if entry.get("flat"):
        target.data.shade_flat()
    target.is_shadow_catcher = entry.get("matte") == "catcher"
    target.is_holdout = entry.get("matte") == "holdout"
    nodes = new_material(target)
    nodes.add("ShaderNodeOutputMaterial", surface(nodes, entry["material"], "displayColor", folder))


def shine(target: Object, nodes: Nodes, material: Entry) -> Inputs:
    """Embers and photons add to the picture, and neither light nor hide anything."""
    if material["kind"] == "embers":
        colour, strength = nodes.blackbody(nodes.attribute("temperature"))
    else:
        colour, strength = nodes.attribute("Col", "Color"), nodes.attribute("glow")
    strength = nodes.math("MULTIPLY", strength, nodes.value("Brightness", material["brightness"]))
    glow = nodes.out("ShaderNodeEmission", {"Color": colour, "Strength": strength})
    for ray in ("diffuse", "glossy", "transmission", "volume_scatter", "shadow"):
        setattr(target, f"visible_{ray}", False)
    return {"Surface": nodes.sum([glow, nodes.out("ShaderNodeBsdfTransparent")])}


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


def dress_points(target: Object, entry: Entry, folder: Path) -> None:
    """Plays the PLY files, which load far faster than the stage's text and hold every point."""
    target.modifiers.clear()
    sample, target.data = target.data, bpy.data.pointclouds.new(target.name)
    bpy.data.pointclouds.remove(sample)
    nodes = new_material(target)
    if "brightness" in entry["material"]:
        nodes.add("ShaderNodeOutputMaterial", shine(target, nodes, entry["material"]))
    else:
        nodes.add("ShaderNodeOutputMaterial", surface(nodes, entry["material"], "Col", folder))

    nodes = Nodes(geometry_group(target.name))

    def named(name: str) -> NodeSocket:
        return nodes.out("GeometryNodeInputNamedAttribute", {"Name": name})

    stem, reader = portable(folder / entry["stem"]), ply_reader(entry["still"])
    mesh = nodes.out("GeometryNodeGroup", {"Stem": stem}, node_tree=reader)
    # Blender takes a PLY without vertices for an error, so such a frame is not read.
    switch = nodes.add("GeometryNodeSwitch", {"True": mesh})
    animate(switch.inputs["Switch"], "default_value", entry["filled"])
    inputs = {"Mesh": switch.outputs[0], "Radius": named("radius")}
    points = nodes.out("GeometryNodeMeshToPoints", inputs)
    velocity = nodes.out("ShaderNodeCombineXYZ", dict(enumerate(map(named, ("vx", "vy", "vz")))))
    velocity = nodes.times(velocity, (SHOT["speed"],) * 3)
    inputs = {"Geometry": points, "Name": "velocity", "Value": velocity}
    points = nodes.out("GeometryNodeStoreNamedAttribute", inputs, data_type="FLOAT_VECTOR")
    inputs = {"Geometry": points, "Material": target.data.materials[0]}
    nodes.add("NodeGroupOutput", {0: nodes.out("GeometryNodeSetMaterial", inputs)})
    target.modifiers.new("Flashpot", "NODES").node_group = nodes.tree


def dress_light(target: Object, entry: Entry, _folder: Path) -> None:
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


def dress_camera(target: Object, entry: Entry, _folder: Path) -> None:
    target.data.sensor_fit = "HORIZONTAL"
    if entry["spans"]:
        target.data.type = "ORTHO"
        animate(target.data, "ortho_scale", entry["spans"])
    target.data.dof.use_dof = bool(entry["stops"])
    if entry["stops"]:
        animate(target.data.dof, "aperture_fstop", entry["stops"])
        animate(target.data.dof, "focus_distance", entry["focus"])
    bpy.context.scene.camera = target


def make_world(folder: Path) -> World:
    """Even a black one is needed: without a world, Blender renders volumes empty."""
    world = bpy.data.worlds.new("Flashpot")
    nodes, shaders = Nodes(world.node_tree), []
    for panorama in SHOT["world"]:
        direction = {"Vector": nodes.out("ShaderNodeTexCoord")}
        turn = {"Angle": nodes.value("Turn", panorama["turn"])}
        turned = nodes.out("ShaderNodeVectorRotate", direction | turn, invert=True)
        image = bpy.data.images.load(portable(folder / panorama["file"]))
        texture = nodes.add("ShaderNodeTexEnvironment", {"Vector": turned}, image=image)
        if panorama["files"] > 1:
            image.source, user = "SEQUENCE", texture.image_user
            user.frame_start, user.frame_duration = SHOT["frames"][0], panorama["files"]
            user.frame_offset, user.use_auto_refresh = SHOT["frames"][0] - 1, True
        colour = nodes.times(texture.outputs[0], nodes.colour("Tint", panorama["colour"]))
        inputs = {"Color": colour, "Strength": nodes.value("Strength", panorama["strength"])}
        shaders.append(nodes.out("ShaderNodeBackground", inputs))
    shaders = shaders or [nodes.out("ShaderNodeBackground", {"Strength": 0})]
    nodes.add("ShaderNodeOutputWorld", {"Surface": nodes.sum(shaders)})
    return world


def set_up(scene: Scene) -> None:
    render, cycles, view = scene.render, scene.cycles, scene.view_settings
    scene.frame_start, scene.frame_end = SHOT["frames"]
    render.fps = max(1, round(SHOT["fps"]))
    render.fps_base = render.fps / SHOT["fps"]
    render.resolution_x, render.resolution_y = SHOT["size"]
    render.resolution_percentage, render.engine = 100, "CYCLES"
    has_matte = any(thing.get("matte") for thing in SHOT["things"])
    render.film_transparent = SHOT["transparent"] or has_matte
    render.use_motion_blur, render.motion_blur_shutter = SHOT["shutter"] > 0, SHOT["shutter"]
    # By default light does not scatter twice in smoke, and firelight is clamped away.
    for kind in ("max", "diffuse", "glossy", "transmission", "volume"):
        setattr(cycles, f"{kind}_bounces", max(0, min(SHOT["bounces"] - 1, 1024)))
    cycles.transparent_max_bounces, cycles.sample_clamp_indirect, cycles.samples = 1024, 0, 128
    if any(look["glows"] for thing in SHOT["things"] for look in thing.get("media", [])):
        # The unbiased method takes smaller steps the brighter the glow. In real fire it is slow,
        # and comes out too dark.
        cycles.volume_biased, cycles.volume_step_rate, cycles.volume_max_steps = True, 0.25, 8192
    animate(view, "exposure", SHOT["exposure"])
    if SHOT["white_balance"]:
        view.use_white_balance, view.white_balance_tint = True, 0
        animate(view, "white_balance_temperature", SHOT["white_balance"])


def import_stage(folder: Path) -> dict[str, Object]:
    """Returns the objects by the names of their prims."""
    before, caches = set(bpy.data.objects), set(bpy.data.cache_files)
    bpy.ops.wm.usd_import(
        filepath=str(folder / "stage.usda"),
        relative_path=False,
        create_collection=True,
        import_materials=False,
        create_world_material=False,
        property_import_mode="USER",
    )
    for cache in set(bpy.data.cache_files) - caches:
        cache.filepath = portable(cache.filepath)
    found = {}
    for new in set(bpy.data.objects) - before:
        if prim := new.get("flashpot") or (new.data and new.data.get("flashpot")):
            found[prim] = new
        elif not any(child.data for child in new.children):
            # Each field of a volume leaves an empty object.
            bpy.data.objects.remove(new)
    return found


def main() -> None:
    if bpy.app.version < (5, 0):
        raise RuntimeError(f"this needs Blender 5.0 or later, not {bpy.app.version_string}")
    folder, scene = shot_folder(), bpy.context.scene
    if not bpy.data.filepath:
        for name in ("Cube", "Light", "Camera"):
            if name in scene.objects:
                bpy.data.objects.remove(scene.objects[name])
    set_up(scene)
    scene.frame_current = scene.frame_start
    objects = import_stage(folder)
    dressers = {
        "volume": dress_volume,
        "mesh": dress_mesh,
        "points": dress_points,
        "light": dress_light,
        "camera": dress_camera,
    }
    for entry in SHOT["things"]:
        target = objects[entry["prim"]]
        target.name = entry["name"] or entry["prim"]
        dressers[entry["kind"]](target, entry, folder)
    scene.world = make_world(folder)
    scene.frame_set(scene.frame_start)


main()
