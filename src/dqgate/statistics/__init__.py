"""Statistics on summaries. Import them late: they bring NumPy and SciPy."""
