"""Holds answers against the OpenAPI document."""

import json
import re

import jsonschema

import harness

DOCUMENT = json.loads((harness.ROOT / "proto-json" / "openapi.json").read_text())


def flattened(schema):
    """An object's schema with the members of all its parts."""
    if "$ref" in schema:
        return flattened(DOCUMENT["components"]["schemas"][schema["$ref"].split("/")[-1]])
    parts = [*map(flattened, schema.get("allOf", [])), schema]
    return {"type": schema["type"], "required": [name for part in parts for name in part.get("required", [])],
            "properties": {name: member for part in parts for name, member in part["properties"].items()}}


def closed(node):
    """The published schemas allow for later members. These do not."""
    if isinstance(node, list):
        return list(map(closed, node))
    if not isinstance(node, dict):
        return node
    if "properties" in node:
        node = {**flattened(node), "additionalProperties": False}
    return {key: closed(value) for key, value in node.items()}


COMPONENTS = closed(DOCUMENT["components"])


def validate(schema, value):
    jsonschema.Draft202012Validator({**schema, "components": COMPONENTS}).validate(value)


def path_of(target):
    path = target.split("?")[0]
    return next(known for known in DOCUMENT["paths"] if re.fullmatch(re.sub("{.*}", ".*", known), path))


def checked(daemon, target, **options):
    response = daemon.fetch(target, **options)
    responses = DOCUMENT["paths"][path_of(target)]["get"]["responses"]
    content = (responses["200"] if response.status == 200 else COMPONENTS["responses"]["Problem"])["content"]
    kind = response.getheader("Content-Type").split(";")[0]
    assert kind in content or "*/*" in content, target
    if kind.endswith("json"):
        for text in response.body.splitlines() if kind.endswith("ndjson") else [response.body]:
            validate(content[kind]["schema"], json.loads(text))
    return response
