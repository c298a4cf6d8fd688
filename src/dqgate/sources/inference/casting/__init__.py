"""SQL that casts stored values to the types of their columns."""
