"""Delta tables, read with deltalake."""
