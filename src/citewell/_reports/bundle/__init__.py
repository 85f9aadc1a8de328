"""The evidence bundle: a ZIP file of a report, the snapshots that it quotes, and their hashes."""
