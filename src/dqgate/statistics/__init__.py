"""Statistics on summaries of the data.

Import these modules only where they are used: all but `concentration` load NumPy and SciPy.
"""
