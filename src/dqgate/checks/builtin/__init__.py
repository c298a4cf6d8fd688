"""The check types that dqgate ships."""
