from .rms_norm import rms_norm
from .silu_and_mul import *
