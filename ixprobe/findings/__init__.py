"""The types in which every analysis states what it found.

A lookup answers present, absent or unknown (`lookup`). An unknown answer names its gaps, the things that could
not be read (`gap`). Something that is required and absent becomes a `Fault`, which holds facts. Equal faults are
merged, and each is then put into words as a `Problem` (`problem`). One rule turns the problems and gaps into the
verdict and exit code of a command (`verdict`).
"""
