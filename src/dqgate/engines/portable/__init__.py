"""Translates DuckDB's dialect for another engine, and refuses what it cannot keep the meaning of.

Printing a query in another dialect is not enough: engines accept the same words and give other
answers. So each expression gets a type here, and each function is looked up by its types.
"""
