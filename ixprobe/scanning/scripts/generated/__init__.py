"""The fixed parts of the code that `bind` generates. They run in the stack's interpreter, and import nothing of ours.

`loading` opens bindings.py. `installing` and `vllm_layers` are modules of the plug-in, and `build_backend` lets pip
install it.
"""
