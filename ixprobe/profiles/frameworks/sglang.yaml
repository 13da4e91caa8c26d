name: sglang

packages:
  marks_a_stack: [sglang]
  versions: [sglang*, sgl-*]

trials:
  - {needs: [sglang, sgl_kernel], imports: "sglang.srt.entrypoints.engine:Engine"}
