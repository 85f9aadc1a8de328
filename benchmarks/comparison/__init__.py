"""Citewell and gpt-researcher side by side, in one world on loopback. See docs/performance.md."""
