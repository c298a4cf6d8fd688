"""The single-pass executor: pyarrow decodes blocks of rows, and NumPy judges them."""
