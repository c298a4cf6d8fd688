"""Delta tables and database tables."""
