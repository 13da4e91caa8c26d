libraries:
- path: /opt/miniature/3/corex-3.2.3/lib64/libcuinfer.so.7
  table: elf/libcuinfer.so.7.tsv
  exports: 2
  imports: 4
  role: stack
  aliases:
  - /opt/miniature/3/corex-3.2.3/lib64/libcuinfer.so
  soname: libcuinfer.so.7
  machine: x86_64
  build_id: 3f6b309399038f2de34504c1733430f9db792b9f
  needed:
  - libstdc++.so.6
  - libm.so.6
  - libgcc_s.so.1
  - libc.so.6
  rpath: []
  runpath: null
  versions: []
  version_needs:
    libc.so.6:
    - GLIBC_2.2.5
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
- path: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer/_ixformer_torch.cpython-311-x86_64-linux-gnu.so
  table: elf/_ixformer_torch.cpython-311-x86_64-linux-gnu.so.tsv
  exports: 77
  imports: 240
  role: stack
  aliases: []
  soname: null
  machine: x86_64
  build_id: 36fa661659684560b28450868fc3ee49ad32ac9d
  needed:
  - libixformer.so
  - libstdc++.so.6
  - libm.so.6
  - libgcc_s.so.1
  - libc.so.6
  - ld-linux-x86-64.so.2
  rpath: []
  runpath:
  - $ORIGIN
  versions: []
  version_needs:
    ld-linux-x86-64.so.2:
    - GLIBC_2.3
    libc.so.6:
    - GLIBC_2.14
    - GLIBC_2.2.5
    - GLIBC_2.32
    libgcc_s.so.1:
    - GCC_3.0
    libstdc++.so.6:
    - CXXABI_1.3
    - CXXABI_1.3.11
    - CXXABI_1.3.13
    - CXXABI_1.3.2
    - CXXABI_1.3.3
    - CXXABI_1.3.5
    - CXXABI_1.3.9
    - GLIBCXX_3.4
    - GLIBCXX_3.4.11
    - GLIBCXX_3.4.18
    - GLIBCXX_3.4.20
    - GLIBCXX_3.4.21
    - GLIBCXX_3.4.29
  pybind11_abi: __pybind11_internals_v12_system_libstdcpp_gxx_abi_1xxx_use_cxx11_abi_0__
  device_code: []
  kernel_table: null
  dump: null
- path: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/ixformer/libixformer.so
  table: elf/libixformer.so.tsv
  exports: 4
  imports: 5
  role: stack
  aliases: []
  soname: libixformer.so
  machine: x86_64
  build_id: 4ac3a9e6766eaa4af91771ed4ef9687d8dd21e0a
  needed:
  - libcuinfer.so.7
  - libstdc++.so.6
  - libm.so.6
  - libgcc_s.so.1
  - libc.so.6
  rpath: []
  runpath:
  - $ORIGIN/../../..
  versions: []
  version_needs:
    libc.so.6:
    - GLIBC_2.2.5
  pybind11_abi: null
  device_code:
  - vendor: iluvatar
    containers: 1
    machine_code:
    - ivcore10
    ptx: []
    empty: false
  kernel_table: elf/libixformer.so.kernels.tsv
  dump: null
- path: /opt/miniature/3/corex-3.2.3/lib64/python3/dist-packages/torch/lib/libc10.so
  table: elf/libc10.so.tsv
  exports: 1
  imports: 4
  role: stack
  aliases: []
  soname: libc10.so
  machine: x86_64
  build_id: 15f359136fd836626c8a425e82f1d42688ec6051
  needed:
  - libstdc++.so.6
  - libm.so.6
  - libgcc_s.so.1
  - libc.so.6
  rpath: []
  runpath: null
  versions: []
  version_needs:
    libc.so.6:
    - GLIBC_2.2.5
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
- path: /usr/bin/python3.11
  table: elf/python3.11.tsv
  exports: 1695
  imports: 512
  role: dependency
  aliases: []
  soname: null
  machine: x86_64
  build_id: 571d98e01096d5c1c32420d229a6731a0a50d2a0
  needed:
  - libm.so.6
  - libz.so.1
  - libexpat.so.1
  - libc.so.6
  rpath: []
  runpath: null
  versions: []
  version_needs:
    libc.so.6:
    - GLIBC_2.10
    - GLIBC_2.14
    - GLIBC_2.15
    - GLIBC_2.16
    - GLIBC_2.17
    - GLIBC_2.2.5
    - GLIBC_2.25
    - GLIBC_2.26
    - GLIBC_2.27
    - GLIBC_2.28
    - GLIBC_2.3
    - GLIBC_2.3.2
    - GLIBC_2.3.4
    - GLIBC_2.32
    - GLIBC_2.33
    - GLIBC_2.34
    - GLIBC_2.4
    - GLIBC_2.5
    - GLIBC_2.6
    - GLIBC_2.7
    - GLIBC_2.9
    libm.so.6:
    - GLIBC_2.2.5
    - GLIBC_2.29
    - GLIBC_2.35
    libz.so.1:
    - ZLIB_1.2.0
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
- path: /usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2
  table: elf/ld-linux-x86-64.so.2.tsv
  exports: 39
  imports: 0
  role: dependency
  aliases:
  - /lib/x86_64-linux-gnu/ld-linux-x86-64.so.2
  soname: ld-linux-x86-64.so.2
  machine: x86_64
  build_id: 7ebc65e52f2bbea498b4040fa92f7238377aaba9
  needed: []
  rpath: []
  runpath: null
  versions:
  - GLIBC_2.2.5
  - GLIBC_2.3
  - GLIBC_2.4
  - GLIBC_2.34
  - GLIBC_2.35
  - GLIBC_PRIVATE
  version_needs: {}
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
- path: /usr/lib/x86_64-linux-gnu/libc.so.6
  table: elf/libc.so.6.tsv
  exports: 3025
  imports: 18
  role: dependency
  aliases:
  - /lib/x86_64-linux-gnu/libc.so.6
  soname: libc.so.6
  machine: x86_64
  build_id: 93ac61ec5a8eb1396f9fbd350e3169a558528a40
  needed:
  - ld-linux-x86-64.so.2
  rpath: []
  runpath: null
  versions:
  - GLIBC_2.2.5
  - GLIBC_2.2.6
  - GLIBC_2.3
  - GLIBC_2.3.2
  - GLIBC_2.3.3
  - GLIBC_2.3.4
  - GLIBC_2.4
  - GLIBC_2.5
  - GLIBC_2.6
  - GLIBC_2.7
  - GLIBC_2.8
  - GLIBC_2.9
  - GLIBC_2.10
  - GLIBC_2.11
  - GLIBC_2.12
  - GLIBC_2.13
  - GLIBC_2.14
  - GLIBC_2.15
  - GLIBC_2.16
  - GLIBC_2.17
  - GLIBC_2.18
  - GLIBC_2.22
  - GLIBC_2.23
  - GLIBC_2.24
  - GLIBC_2.25
  - GLIBC_2.26
  - GLIBC_2.27
  - GLIBC_2.28
  - GLIBC_2.29
  - GLIBC_2.30
  - GLIBC_2.31
  - GLIBC_2.32
  - GLIBC_2.33
  - GLIBC_2.34
  - GLIBC_2.35
  - GLIBC_2.36
  - GLIBC_ABI_DT_RELR
  - GLIBC_PRIVATE
  version_needs:
    ld-linux-x86-64.so.2:
    - GLIBC_2.2.5
    - GLIBC_2.3
    - GLIBC_2.35
    - GLIBC_PRIVATE
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
- path: /usr/lib/x86_64-linux-gnu/libdl.so.2
  table: elf/libdl.so.2.tsv
  exports: 6
  imports: 4
  role: dependency
  aliases:
  - /lib/x86_64-linux-gnu/libdl.so.2
  soname: libdl.so.2
  machine: x86_64
  build_id: 1d8f2556ed30c02f74f5a3c1fc68f0ed70ac2477
  needed:
  - libc.so.6
  rpath: []
  runpath: null
  versions:
  - GLIBC_2.2.5
  - GLIBC_2.3.3
  - GLIBC_2.3.4
  version_needs:
    libc.so.6:
    - GLIBC_2.2.5
    - GLIBC_ABI_DT_RELR
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
- path: /usr/lib/x86_64-linux-gnu/libexpat.so.1.8.10
  table: elf/libexpat.so.1.8.10.tsv
  exports: 68
  imports: 22
  role: dependency
  aliases:
  - /lib/x86_64-linux-gnu/libexpat.so.1
  - /usr/lib/x86_64-linux-gnu/libexpat.so.1
  soname: libexpat.so.1
  machine: x86_64
  build_id: a2f37366bc9782b9306773fd6318838fbae5ad5d
  needed:
  - libc.so.6
  rpath: []
  runpath: null
  versions: []
  version_needs:
    libc.so.6:
    - GLIBC_2.14
    - GLIBC_2.2.5
    - GLIBC_2.3.4
    - GLIBC_2.36
    - GLIBC_2.4
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
- path: /usr/lib/x86_64-linux-gnu/libgcc_s.so.1
  table: elf/libgcc_s.so.1.tsv
  exports: 170
  imports: 20
  role: dependency
  aliases:
  - /lib/x86_64-linux-gnu/libgcc_s.so.1
  soname: libgcc_s.so.1
  machine: x86_64
  build_id: 6f03384c2e3c38887dd3ba5a24b2e18c17e2f0e0
  needed:
  - libc.so.6
  rpath: []
  runpath: null
  versions:
  - GCC_3.0
  - GCC_3.3
  - GCC_3.3.1
  - GCC_3.4
  - GCC_3.4.2
  - GCC_3.4.4
  - GCC_4.0.0
  - GCC_4.2.0
  - GCC_4.3.0
  - GCC_4.7.0
  - GCC_4.8.0
  - GCC_7.0.0
  - GCC_12.0.0
  version_needs:
    libc.so.6:
    - GLIBC_2.14
    - GLIBC_2.2.5
    - GLIBC_2.34
    - GLIBC_2.35
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
- path: /usr/lib/x86_64-linux-gnu/libm.so.6
  table: elf/libm.so.6.tsv
  exports: 1195
  imports: 16
  role: dependency
  aliases:
  - /lib/x86_64-linux-gnu/libm.so.6
  soname: libm.so.6
  machine: x86_64
  build_id: d6e6f9e3af1243eed9bf5efd366dd015a9f22c13
  needed:
  - libc.so.6
  - ld-linux-x86-64.so.2
  rpath: []
  runpath: null
  versions:
  - GLIBC_2.2.5
  - GLIBC_2.4
  - GLIBC_2.15
  - GLIBC_2.18
  - GLIBC_2.23
  - GLIBC_2.24
  - GLIBC_2.25
  - GLIBC_2.26
  - GLIBC_2.27
  - GLIBC_2.28
  - GLIBC_2.29
  - GLIBC_2.31
  - GLIBC_2.32
  - GLIBC_2.35
  version_needs:
    ld-linux-x86-64.so.2:
    - GLIBC_PRIVATE
    libc.so.6:
    - GLIBC_2.2.5
    - GLIBC_2.4
    - GLIBC_ABI_DT_RELR
    - GLIBC_PRIVATE
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
- path: /usr/lib/x86_64-linux-gnu/libpthread.so.0
  table: elf/libpthread.so.0.tsv
  exports: 24
  imports: 4
  role: dependency
  aliases:
  - /lib/x86_64-linux-gnu/libpthread.so.0
  soname: libpthread.so.0
  machine: x86_64
  build_id: 8d74f897770fa3fafa8db4cfac4596c0587ae698
  needed:
  - libc.so.6
  rpath: []
  runpath: null
  versions:
  - GLIBC_2.2.5
  - GLIBC_2.2.6
  - GLIBC_2.3.2
  - GLIBC_2.3.3
  - GLIBC_2.3.4
  - GLIBC_2.4
  - GLIBC_2.11
  - GLIBC_2.12
  - GLIBC_2.18
  - GLIBC_2.28
  - GLIBC_2.30
  - GLIBC_2.31
  version_needs:
    libc.so.6:
    - GLIBC_2.2.5
    - GLIBC_ABI_DT_RELR
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
- path: /usr/lib/x86_64-linux-gnu/librt.so.1
  table: elf/librt.so.1.tsv
  exports: 10
  imports: 6
  role: dependency
  aliases:
  - /lib/x86_64-linux-gnu/librt.so.1
  soname: librt.so.1
  machine: x86_64
  build_id: 9ce6694d6b20c2b1907b0038781cdf75c016011b
  needed:
  - libc.so.6
  rpath: []
  runpath: null
  versions:
  - GLIBC_2.2.5
  - GLIBC_2.3.3
  - GLIBC_2.3.4
  - GLIBC_2.4
  - GLIBC_2.7
  version_needs:
    libc.so.6:
    - GLIBC_2.2.5
    - GLIBC_ABI_DT_RELR
    - GLIBC_PRIVATE
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
- path: /usr/lib/x86_64-linux-gnu/libstdc++.so.6.0.30
  table: elf/libstdc++.so.6.0.30.tsv
  exports: 5981
  imports: 183
  role: dependency
  aliases:
  - /lib/x86_64-linux-gnu/libstdc++.so.6
  - /usr/lib/x86_64-linux-gnu/libstdc++.so.6
  soname: libstdc++.so.6
  machine: x86_64
  build_id: 289ee39f8c07bd4fa48102dfeeb7e6f9c76158b4
  needed:
  - libm.so.6
  - libc.so.6
  - ld-linux-x86-64.so.2
  - libgcc_s.so.1
  rpath: []
  runpath: null
  versions:
  - GLIBCXX_3.4
  - GLIBCXX_3.4.1
  - GLIBCXX_3.4.2
  - GLIBCXX_3.4.3
  - GLIBCXX_3.4.4
  - GLIBCXX_3.4.5
  - GLIBCXX_3.4.6
  - GLIBCXX_3.4.7
  - GLIBCXX_3.4.8
  - GLIBCXX_3.4.9
  - GLIBCXX_3.4.10
  - GLIBCXX_3.4.11
  - GLIBCXX_3.4.12
  - GLIBCXX_3.4.13
  - GLIBCXX_3.4.14
  - GLIBCXX_3.4.15
  - GLIBCXX_3.4.16
  - GLIBCXX_3.4.17
  - GLIBCXX_3.4.18
  - GLIBCXX_3.4.19
  - GLIBCXX_3.4.20
  - GLIBCXX_3.4.21
  - GLIBCXX_3.4.22
  - GLIBCXX_3.4.23
  - GLIBCXX_3.4.24
  - GLIBCXX_3.4.25
  - GLIBCXX_3.4.26
  - GLIBCXX_3.4.27
  - GLIBCXX_3.4.28
  - GLIBCXX_3.4.29
  - GLIBCXX_3.4.30
  - CXXABI_1.3
  - CXXABI_1.3.1
  - CXXABI_1.3.2
  - CXXABI_1.3.3
  - CXXABI_1.3.4
  - CXXABI_1.3.5
  - CXXABI_1.3.6
  - CXXABI_1.3.7
  - CXXABI_1.3.8
  - CXXABI_1.3.9
  - CXXABI_1.3.10
  - CXXABI_1.3.11
  - CXXABI_1.3.12
  - CXXABI_1.3.13
  - CXXABI_TM_1
  - CXXABI_FLOAT128
  version_needs:
    ld-linux-x86-64.so.2:
    - GLIBC_2.3
    libc.so.6:
    - GLIBC_2.14
    - GLIBC_2.16
    - GLIBC_2.17
    - GLIBC_2.18
    - GLIBC_2.2.5
    - GLIBC_2.25
    - GLIBC_2.3
    - GLIBC_2.3.2
    - GLIBC_2.32
    - GLIBC_2.33
    - GLIBC_2.34
    - GLIBC_2.36
    - GLIBC_2.4
    - GLIBC_2.6
    libgcc_s.so.1:
    - GCC_3.0
    - GCC_3.3
    - GCC_3.4
    - GCC_4.2.0
    libm.so.6:
    - GLIBC_2.2.5
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
- path: /usr/lib/x86_64-linux-gnu/libz.so.1.2.13
  table: elf/libz.so.1.2.13.tsv
  exports: 102
  imports: 22
  role: dependency
  aliases:
  - /lib/x86_64-linux-gnu/libz.so.1
  - /usr/lib/x86_64-linux-gnu/libz.so.1
  soname: libz.so.1
  machine: x86_64
  build_id: 1f95d5498d283b79505861523e20b3db2afdf518
  needed:
  - libc.so.6
  rpath: []
  runpath: null
  versions:
  - ZLIB_1.2.0
  - ZLIB_1.2.0.2
  - ZLIB_1.2.0.8
  - ZLIB_1.2.2
  - ZLIB_1.2.2.3
  - ZLIB_1.2.2.4
  - ZLIB_1.2.3.3
  - ZLIB_1.2.3.4
  - ZLIB_1.2.3.5
  - ZLIB_1.2.5.1
  - ZLIB_1.2.5.2
  - ZLIB_1.2.7.1
  - ZLIB_1.2.9
  - ZLIB_1.2.12
  version_needs:
    libc.so.6:
    - GLIBC_2.14
    - GLIBC_2.2.5
    - GLIBC_2.3.4
    - GLIBC_2.4
  pybind11_abi: null
  device_code: []
  kernel_table: null
  dump: null
skipped: {}
not_found: {}
