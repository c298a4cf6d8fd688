"""The project file, `dqgate.yaml`."""
