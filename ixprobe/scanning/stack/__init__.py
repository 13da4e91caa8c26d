"""Discover the stack to scan: its SDK, interpreter and packages. The built-in probes share these facts.

`discovery` builds the `Stack`. It uses `roots` to find SDKs, `interpreter` and `image_python` to choose a Python,
and `site` to find packages as `import` would. `dependents` adds the packages that link against torch, and
`error_packages` those that a logged error involves; `torch_build` tells which platform torch was built for.
`python_files` lists the modules, and `importing` imports them in a child process. `loader_paths` and `entry_script`
give the dynamic loader's search paths. Each probe reaches the results through `StackContext`.
"""
