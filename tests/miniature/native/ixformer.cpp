#include "tensor.h"

extern "C" int cuinferGetVersion();

namespace ixformer {
int version() { return cuinferGetVersion(); }
void set_log_file(const std::string&) {}
void __device_stub__silu_and_mul_kernel(float*, int) {}
#if EDITION == 3
void legacy_gemm(at::Tensor&, at::Tensor&) {}
#endif
}  // namespace ixformer

#if EDITION == 4
#include "entry_points.h"
#endif
