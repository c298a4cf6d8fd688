"""Finds gates that would not stop bad data, from the graph of a DAG."""
