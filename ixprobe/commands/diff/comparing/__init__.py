"""The comparisons of two reports, one module for each kind of change. Each adds its results to a shared `Comparison`.

`matching` pairs the libraries of OLD with those of NEW, and `libraries` compares each pair. `symbols` finds the exports
that only one side has, and `pairing` decides which removal and which addition are the same function. `facts`, `python`,
`ops` and `chains` compare the other sections. Something counts as removed or added only with proof that the other side
lacks it; without proof it is recorded as not compared. `having` and `lacking` name the sides with and without it.
"""
