"""The checks of a whole stack that `doctor` makes. An error is a fault that using the stack must meet."""
