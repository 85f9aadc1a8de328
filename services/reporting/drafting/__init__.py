"""Turns a section's findings into sentences, with a language model or without, and revises them."""
