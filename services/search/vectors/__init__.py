"""Vectors of passages: making them, keeping them and searching them. Nothing heavy loads until one is needed."""
