"""Matrix and load instructions, shared-memory banks, and what moving data costs."""
