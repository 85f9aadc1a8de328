"""Decides which sections a report has, and which findings and notes go into each."""
