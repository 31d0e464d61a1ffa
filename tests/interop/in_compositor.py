"""Runs under `bpy`: prints the sockets that the compositor's Image node has for an EXR."""

import json
import sys

import bpy

image = bpy.data.images.load(sys.argv[1])
node = bpy.data.node_groups.new("comp", "CompositorNodeTree").nodes.new("CompositorNodeImage")
node.image = image
print(json.dumps({socket.name: socket.type for socket in node.outputs if socket.enabled}))
