"""Building trees of nodes."""

from typing import Any

from bpy.types import Node, NodeSocket, NodeTree, bpy_struct

from . import SHOT, Inputs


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

    def vector(self, operation: str, *inputs: object) -> NodeSocket:
        """A number stands for three of it."""
        triples = [(it,) * 3 if isinstance(it, int | float) else it for it in inputs]
        return self.out("ShaderNodeVectorMath", dict(enumerate(triples)), operation=operation)

    def times(self, a: object, b: object) -> NodeSocket:
        return self.vector("MULTIPLY", a, b)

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

    def ramp(self, value: object, stops: list[tuple[float, list[float]]]) -> NodeSocket:
        """Colours between stops in any unit."""
        first, last = stops[0][0], stops[-1][0]
        along = self.math("DIVIDE", self.math("SUBTRACT", value, first), last - first)
        ramp = self.add("ShaderNodeValToRGB", {0: along}, label="Flame ramp")
        elements = ramp.color_ramp.elements
        elements.remove(elements[1])
        for index, (place, colour) in enumerate(stops):
            element = elements.new((place - first) / (last - first)) if index else elements[0]
            element.color = (*colour, 1)
        return ramp.outputs["Color"]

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
