"""Read container images, as `docker save`, skopeo and other OCI tools write them.

`contents` lists the images in an archive, each with its config and layers. `tars` reads one layer's tar stream into
entries, and computes its digests. `stacking` applies the entries of each layer in turn to a file tree in memory.
`history` removes possible secrets from the commands that built the layers.
"""
