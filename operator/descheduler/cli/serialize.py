"""JSON and YAML output. It is all ASCII, so no text from a cluster can drive a terminal."""

import json

import msgspec
import yaml


def serialize(value: object, form: str) -> bytes:
    plain = msgspec.to_builtins(value)
    if form == "yaml":
        return yaml.dump(plain, Dumper=yaml.CSafeDumper, sort_keys=False).encode()
    return msgspec.json.format(json.dumps(plain).encode()) + b"\n"
