"""The installed distributions: which files each owns, what each requires, and the commands that change one.

`inventory.py` indexes the distributions in a report and their requirements; most other modules build on it.
`ownership.py` names the package of a file or module, even without metadata. `pip.py` writes pip and uv commands that
keep a vendor's torch in place. `built_for.py` infers which torch a binary was built for. `image_layers.py` tells which
layer of an image added a file or package. `fingerprint.py` lists a host's packages and libraries for `fleet`.
"""
