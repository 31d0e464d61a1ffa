"""The shaders of volumes, surfaces and glowing points."""

from pathlib import Path

from bpy.types import NodeSocket

from . import SHOT, Entry, Inputs
from .files import load_image
from .nodes import Nodes

# Of linear Rec.709.
LUMINANCE = (0.212639, 0.715169, 0.072192)


def glow(nodes: Nodes, strength: object, gains: list[float]) -> object:
    """`gains` make up for a scene that is exposed unlike the shot."""
    if gains == [1]:
        return strength
    return nodes.math("MULTIPLY", strength, nodes.value("Gain", gains))


def firelight(
    nodes: Nodes, kelvin: NodeSocket, colour: Entry | None, flame: object
) -> tuple[NodeSocket, NodeSocket]:
    """A hue and Planck's luminance. The hue is Planck's too, but for a tint or a ramp."""
    hue, luminance = nodes.blackbody(kelvin)
    if colour is None:
        return hue, luminance
    if "tint" in colour:
        chosen = nodes.colour("Tint", colour["tint"])
    else:
        chosen = nodes.ramp(flame if colour["over_flame"] else kelvin, colour["stops"])
    level = nodes.add("ShaderNodeVectorMath", {0: chosen, 1: LUMINANCE}, operation="DOT_PRODUCT")
    change = nodes.vector("SUBTRACT", nodes.vector("DIVIDE", chosen, level.outputs["Value"]), hue)
    strength = nodes.value("Tint strength", colour["strength"])
    return nodes.vector("MULTIPLY_ADD", change, strength, hue), luminance


def medium(nodes: Nodes, look: Entry, grids: list[str], gains: list[float]) -> NodeSocket:
    """Principled Volume has one extinction, so two colours make up the difference per channel."""
    peak = max(look["tint"])
    scattered = [a * t / peak for a, t in zip(look["albedo"], look["tint"], strict=True)]
    absorbed = [(1 - a) * t / peak for a, t in zip(look["albedo"], look["tint"], strict=True)]
    kept = [(1 - a / max(1 - s, 1e-6)) ** 2 for a, s in zip(absorbed, scattered, strict=True)]
    scale = nodes.value("Density scale", look["density_scale"])
    density = nodes.math("MULTIPLY", scale, peak)
    inputs: Inputs = {
        "Color": scattered,
        "Absorption Color": kept,
        "Density": density,
        "Density Attribute": look["grid"],
        "Anisotropy": look["anisotropy"],
        "Temperature": look["kelvin"],
    }
    # Each smoke's inputs, and the share of its extinction that it absorbs.
    smokes: list[tuple[Inputs, object]] = [(inputs, absorbed)]
    if look["grid"] == "density" and "smoke_colour" in grids:
        share = nodes.math("MINIMUM", nodes.attribute("smoke_share"), 1)
        colour = nodes.vector(
            "MINIMUM", nodes.vector("DIVIDE", nodes.attribute("smoke_colour", "Color"), share), 1
        )
        own: Inputs = {"Color": colour, "Absorption Color": (0, 0, 0)}
        own["Density"] = nodes.math("MULTIPLY", scale, share)
        smokes.append((inputs | own, nodes.vector("SUBTRACT", 1, colour)))
        inputs["Density"] = nodes.math("MULTIPLY", density, nodes.math("SUBTRACT", 1, share))
    if look["grid"] == "density" and "emission" in grids:
        inputs["Emission Color"] = nodes.attribute("emission", "Color")
        inputs["Emission Strength"] = glow(nodes, 1, gains)
    elif look["glows"]:
        kelvin = nodes.math("MULTIPLY", nodes.attribute("temperature"), look["kelvin"])
        reads_flame = (look["flame_colour"] or {}).get("over_flame") and "flame" in grids
        flame = nodes.attribute("flame") if reads_flame else 0
        hue, luminance = firelight(nodes, kelvin, look["flame_colour"], flame)
        strength = nodes.math("MULTIPLY", luminance, nodes.value("Emission", look["emission"]))
        light = nodes.math("MULTIPLY", nodes.attribute(look["grid"]), glow(nodes, strength, gains))
        for smoke, emissivity in smokes:
            smoke["Emission Color"] = nodes.times(hue, emissivity)
            smoke["Emission Strength"] = nodes.math("MULTIPLY", smoke["Density"], light)
    return nodes.sum([nodes.out("ShaderNodeVolumePrincipled", smoke) for smoke, _ in smokes])


def reaction_zone(nodes: Nodes, blue: Entry, gains: list[float]) -> NodeSocket:
    """The blue of a gas flame, in step with the heat release, which is flame / (1 - flame)."""
    flame = nodes.attribute("flame")
    release = nodes.math(
        "DIVIDE", flame, nodes.math("MAXIMUM", nodes.math("SUBTRACT", 1, flame), 2.5e-4)
    )
    strength = nodes.math("MULTIPLY", release, nodes.value("Blue", blue["brightness"]))
    colour = nodes.colour("Reaction zone", blue["colour"])
    return nodes.out(
        "ShaderNodeEmission", {"Color": colour, "Strength": glow(nodes, strength, gains)}
    )


def albedo(nodes: Nodes, texture: Entry, folder: Path) -> NodeSocket:
    if "plain" in texture:
        return nodes.colour("Albedo", [texture["plain"]])
    coordinates = nodes.add("ShaderNodeTexCoord").outputs
    if "image" in texture:
        place = nodes.times(coordinates["UV"], (*texture["scale"], 1))
        image = load_image(folder / texture["image"])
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


def surface(nodes: Nodes, material: Entry, tint: str, folder: Path, gains: list[float]) -> Inputs:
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
        light = {"Color": nodes.colour("Emission", material["emission"])}
        light |= {"Strength": glow(nodes, 1, gains)}
        shader = nodes.sum([shader, nodes.out("ShaderNodeEmission", light)])
    if not any(material.get("absorption", [])):
        return {"Surface": shader}
    peak = max(material["absorption"])
    inside = {"Color": [1 - level / peak for level in material["absorption"]], "Density": peak}
    return {"Surface": shader, "Volume": nodes.out("ShaderNodeVolumeAbsorption", inside)}


def shine(nodes: Nodes, material: Entry, gains: list[float]) -> Inputs:
    """Embers and photons add to the picture, and hide nothing."""
    if material["kind"] == "embers":
        colour, strength = firelight(nodes, nodes.attribute("kelvin"), SHOT["ember_colour"], 0)
    else:
        colour, strength = nodes.attribute("Col", "Color"), nodes.attribute("glow")
    strength = nodes.math("MULTIPLY", strength, nodes.value("Brightness", material["brightness"]))
    light = nodes.out(
        "ShaderNodeEmission", {"Color": colour, "Strength": glow(nodes, strength, gains)}
    )
    return {"Surface": nodes.sum([light, nodes.out("ShaderNodeBsdfTransparent")])}
