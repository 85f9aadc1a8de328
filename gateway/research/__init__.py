"""The way from a question to its report. Begin with run.py."""
