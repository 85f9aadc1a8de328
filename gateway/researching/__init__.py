"""The way from a question to its report. Every run begins in workflow.py."""
