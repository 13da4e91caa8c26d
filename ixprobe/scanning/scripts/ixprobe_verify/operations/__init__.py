"""The built-in operations, one file each. A user's operation has the same form; docs/verify.md describes it.

ixprobe reads a file's constants and signatures without running it. The stack's interpreter runs its functions, and
`bind` copies them into generated code, so each file stands alone and imports only torch and the standard library.
"""
