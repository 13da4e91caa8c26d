// silu_and_mul, with one block for each token. `overrun` makes it write that many elements too far.
#include <c10/cuda/CUDAStream.h>
#include <torch/extension.h>

template <typename T>
__global__ void silu_and_mul_kernel(T* out, const T* x, int64_t width, int64_t row_stride, int64_t overrun) {
  const T* row = x + blockIdx.x * row_stride;
  for (int64_t i = threadIdx.x; i < width; i += blockDim.x) {
    float gate = row[i], up = row[width + i];
    out[blockIdx.x * width + i] = gate / (1 + expf(-gate)) * up;
  }
  if (overrun && blockIdx.x == gridDim.x - 1) out[gridDim.x * width - 1 + overrun] = 1;
}

void silu_and_mul(at::Tensor out, at::Tensor x, int64_t overrun) {
  AT_DISPATCH_REDUCED_FLOATING_TYPES(x.scalar_type(), "silu_and_mul", [&] {
    silu_and_mul_kernel<<<x.size(0), 512, 0, c10::cuda::getCurrentCUDAStream()>>>(
        out.data_ptr<scalar_t>(), x.data_ptr<scalar_t>(), out.size(1), x.stride(0), overrun);
  });
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { module.def("silu_and_mul", &silu_and_mul); }
