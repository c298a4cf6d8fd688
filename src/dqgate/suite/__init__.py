"""From YAML to a checked `Suite`. `model.Suite.load` is the way in."""
