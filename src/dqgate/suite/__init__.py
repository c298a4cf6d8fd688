"""From YAML to a checked Suite."""
