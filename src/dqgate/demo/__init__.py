"""`dqgate demo`: a sample project, with a history that the real gate has made."""

from dqgate.demo.building import Demo, build

__all__ = ["Demo", "build"]
