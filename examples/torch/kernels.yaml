# Builds on any machine with torch and ninja: ixprobe build examples/torch/kernels.yaml --python EXE
version: 1

kernels:
  relu:
    candidates:
      - id: vendor
        symbol: ixformer::infer::relu(at::Tensor const&)
        returns: at::Tensor
      - id: aten
        symbol: at::native::relu(at::Tensor const&)
        returns: at::Tensor
      - fallback: clamp

targets:
  demo:
    sources: [csrc/demo.cpp]
  demo_device:
    optional: true
    needs: [compiler, device]
    sources: [csrc/demo_device.cu]
    kernels: []
