"""The parts of the check `monitor`, which itself is in `builtin/monitor.py`."""
