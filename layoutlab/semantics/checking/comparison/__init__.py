"""Whether two runs on one launch did the same: in values, in messages and in the order of their accesses."""
