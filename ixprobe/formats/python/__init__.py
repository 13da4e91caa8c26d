"""Python source: outlines of modules, and signatures."""
