"""Every cause that ixprobe names: for each, a Fault with its facts and words, and the rule that finds it.

| File | A fault of | Its rules are listed in |
| symbols.py | one symbol that does not resolve | RULES, of which the first that applies wins |
| files.py | a binary as a whole | RULES, which all apply |
| libraries.py | a library that another needs | of_needs |
| python.py | a name, op or call on a chain | Diagnosis.of_leaf |
| variants.py | the choice among a package's builds | wrong_one |
| requirements.py, flavours.py, installs.py | an install | installed/blame.py, which puts the others under them |
| driver.py | the driver | Driver |
| unconfirmed.py | a log's error that the report does not bear out | none: `explain` makes them |
"""
