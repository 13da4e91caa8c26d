#pragma once
#include <optional>
#include <string>

namespace at {
struct Tensor {
  double value = 0;
};
}  // namespace at

namespace c10 {
template <class T>
struct optional {
  T held;
};
}  // namespace c10

#if EDITION == 3
using MaybeTensor = const c10::optional<at::Tensor>&;
#define ENTRY_POINTS ixformer_torch_ext
#else
using MaybeTensor = const std::optional<at::Tensor>&;
#define ENTRY_POINTS ixformer::infer
#endif
