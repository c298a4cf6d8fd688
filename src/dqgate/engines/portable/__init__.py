"""Translates DuckDB's SQL for another engine, and refuses what would change its meaning.

Printing a query in another dialect is not enough: engines accept the same words and give other
answers. So each expression gets a type here, and each function is looked up by its types in the
engine's `Dialect`. `statement.Translator` is the way in.
"""
