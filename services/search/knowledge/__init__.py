"""KnowledgeService: what goes into knowledge bases, and comes out again."""
