"""Durable runs: workflows, their events, their store and their budget. It knows nothing of research."""
