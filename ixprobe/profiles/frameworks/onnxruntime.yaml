name: onnxruntime

packages:
  marks_a_stack: [onnxruntime]
  versions: [onnx*]

trials:
  - needs: onnxruntime
    name: compute with onnxruntime
    kind: compute
    script: onnxruntime_compute
    device_builds: [onnxruntime-gpu, onnxruntime-rocm, onnxruntime-migraphx, onnxruntime-cann]
