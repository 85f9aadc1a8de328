"""Full-text indexes, on tantivy."""
