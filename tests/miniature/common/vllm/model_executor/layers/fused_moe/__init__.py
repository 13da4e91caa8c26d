from .layer import FusedMoE
