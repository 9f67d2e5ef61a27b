"""Integer, address and mask arithmetic as z3's bit vectors, to prove rewrites of it and to solve for inputs.

z3 takes a tenth of a second to import, and most checks don't need it. `vocabulary`, `alignment` and `questions` do
without; they import the rest when there is something to ask.
"""
