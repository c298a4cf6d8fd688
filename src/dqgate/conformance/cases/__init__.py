"""The cases of the conformance kit, as data. Each module is one topic, and has its `GROUPS`."""
