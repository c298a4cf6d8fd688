"""Checks a whole project without its data, its secrets or its environment variables."""
