"""Statistics on summaries of the data.

Import these modules only where they are used: most of them load NumPy, and some SciPy.
"""
