"""Read the functions, torch ops and kernels that a compiled extension registers, without loading it.

`reader.read` is the entry point. `start_up.py` emulates the file's static constructors and its `PyInit_` function
with the interpreter of `formats.machine`. Calls to known functions are replaced by models, which are stand-ins written
in Python. Some models record what is registered: `python_api.py` and `pybind11.py` build the objects of
`python_objects.py`, `torch_ops.py` collects ops, and `kernels.py` collects device kernels. The models in `c_library.py`
and `std_string.py` keep names readable while the code copies and joins them.
"""
