"""One file of exercises a notebook: `n05_banks.py` has `EXERCISES`, the functions that mark 5.1, 5.2 and so on."""
