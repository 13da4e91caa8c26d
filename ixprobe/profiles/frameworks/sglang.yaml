name: sglang

packages:
  api: [sglang, sgl_kernel]
  plugin_groups: [sglang.srt.platforms, sglang.srt.plugins]
  marks_a_stack: [sglang]
  versions: [sglang*, sgl-*]

trials:
  - {needs: [sglang, sgl_kernel], imports: "sglang.srt.entrypoints.engine:Engine"}


models:
  program: sglang_program
  rank: 2
  own_modules: '\.models\.'
  usual_tests: 'forward_mode'
