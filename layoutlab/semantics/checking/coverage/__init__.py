"""What a rewrite changed, the cases that would exercise it, and which of them the runs have met."""
