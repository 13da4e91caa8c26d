#include <torch/csrc/utils/pybind.h>

__global__ void twice_kernel(float* x, long size) {
  long index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < size) x[index] *= 2;
}

static at::Tensor twice(const at::Tensor& input) {
  TORCH_CHECK(input.is_cuda() && input.numel() > 0, "twice takes a tensor on the device");
  at::Tensor x = input.to(at::kFloat).contiguous().clone();
  twice_kernel<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<float>(), x.numel());
  return x;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("twice", &twice); }
