"""Turns files and pages into snapshots and passages. The rest of search reads through `pool.ParserPool`."""
