"""Turns a question into a plan of research."""
