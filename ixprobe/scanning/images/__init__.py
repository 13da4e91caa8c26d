"""Read a container image as a source of files, without a container runtime.

`detection` tells whether a path is an image. `archives` opens its members in a folder, a tar file or a stream, and
`selector` chooses one image where the archive holds several. While the layers are read, `spool` stores the file
contents that probes may need. `source` stacks the layers and serves the result as a `Source`.
The formats themselves are parsed in `ixprobe.formats.images`.
"""
