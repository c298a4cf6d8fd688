"""Lists and records: the shapes of nested JSON, and the SQL that reads their fields."""
