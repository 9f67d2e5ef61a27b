"""What attributes promise or allow beyond what a run can show, and whether a rewrite has added to that."""
