"""What a caller decides before a report is researched: answers, the outline, and the conversation so far."""
