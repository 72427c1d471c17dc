"""Checks scenarios against a schema: validate-scenarios.py SCHEMA.json SCENARIO.toml..."""

import json
import sys
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator

schema = json.loads(Path(sys.argv[1]).read_text())
Draft7Validator.check_schema(schema)
validator = Draft7Validator(schema)
for wrong in ("tick = 1", "spawn = [{ vessel.sped = 1 }]", "at = [{ walk.to = 3 }]"):
    if validator.is_valid(tomllib.loads(wrong)):
        sys.exit(f"the schema allows {wrong}")
for path in sys.argv[2:]:
    for error in validator.iter_errors(tomllib.loads(Path(path).read_text())):
        sys.exit(f"{path}: {error.json_path}: {error.message}")
print(f"{len(sys.argv) - 2} scenarios fit the schema")
