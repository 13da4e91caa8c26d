name: jax

packages:
  marks_a_stack: [jax]
  versions: [jax*, flax]

trials:
  - {needs: jax, name: compute with jax, kind: compute, script: jax_compute, device_builds: [jax-*-plugin]}
