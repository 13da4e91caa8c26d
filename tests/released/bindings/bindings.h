// Written by `ixprobe bind` (bindings version 1). Edit the manifest, not this file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cuinfer.h>
#if __has_include(<ATen/ATen.h>)
#include <ATen/ATen.h>
#else
namespace at { class Tensor; }
#endif

// silu_and_mul: bound, ixformer_torch_ext::silu_and_mul_forward(at::Tensor&, at::Tensor&)
#define IXPROBE_HAVE_SILU_AND_MUL 1
#define IXPROBE_USE_SILU_AND_MUL_EXT 1
namespace ixformer_torch_ext { void silu_and_mul_forward(::at::Tensor&, ::at::Tensor&); }

// top_k: bound, cuinferTopK
#define IXPROBE_HAVE_TOP_K 1
#define IXPROBE_USE_TOP_K_SYMBOL 1
extern "C" int cuinferTopK(int);

// rms_norm: bound, ixformer.functions.rms_norm
#define IXPROBE_HAVE_RMS_NORM 1
#define IXPROBE_USE_RMS_NORM_PYTHON 1

// topk_softmax: fallback, own
#define IXPROBE_HAVE_TOPK_SOFTMAX 0
#define IXPROBE_USE_TOPK_SOFTMAX_OWN 1
