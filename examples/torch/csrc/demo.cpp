#include <torch/csrc/utils/pybind.h>

#include "bindings.h"

static at::Tensor relu(const at::Tensor& x) {
#if IXPROBE_USE_RELU_VENDOR
  return ixformer::infer::relu(x);
#elif IXPROBE_USE_RELU_ATEN
  return at::native::relu(x);
#else
  return x.clamp_min(0);
#endif
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("relu", &relu); }
