# What every Linux host has, whatever its GPU.
runtimes:
  - libraries: [libc, libm, libdl, librt, libutil, libpthread, ld-linux*, ld64]
    c_runtime: true
    closed: true
    types: {  # on 64-bit Linux
      int8_t: signed char, int16_t: short, int32_t: int, int64_t: long, intptr_t: long, ptrdiff_t: long, ssize_t: long,
      uint8_t: unsigned char, uint16_t: unsigned short, uint32_t: unsigned, uint64_t: unsigned long, uint: unsigned,
      uintptr_t: unsigned long, size_t: unsigned long, FILE: _IO_FILE}
  - libraries: [libgcc_s]
    names: '_Unwind_|__[a-z]+(?:[sdtxh][ifc])+\d?$|__emutls_|__(de)?register_frame'
    closed: true
  - libraries: [libstdc++]
    scopes: [std, __gnu_cxx, __cxxabiv1]
    # Also operator new and delete, and the type information of int and its like.
    names: '__cxa_|__gxx_|__dynamic_cast$|__once_proxy$|_Z(n[wa]|d[la])|_ZT[IS]P?K?D?[a-z]$'
    closed: true
    types:
      std::string: std::basic_string<char>
      std::string_view: std::basic_string_view<char>
      std::ostream: std::basic_ostream<char>
      std::istream: std::basic_istream<char>
  - libraries: [libgomp]
    names: 'GOMP_|GOACC_|omp_|acc_'
    closed: true
  - libraries: [libatomic]
    names: '_*atomic_'
    closed: true

machine_code:
  not_read: [libpython*, python3*, libLLVM*, libclang*, libomp*, libiomp*, libgomp*, libgfortran*, libmkl_*, "*openblas*"]
  plumbing: ['_?Py[A-Z_]', '_ZNK?8pybind11', '_ITM_', '__gmon_start__$', '__tls_get_addr$', '__kmpc_', '_ZT[HW]']
  loaders: ['dlv?sym$']

# The linker, or a static part of the runtime, supplies these to every link.
from_the_linker: '_GLOBAL_OFFSET_TABLE_$|__dso_handle$|__(start|stop)_|_(end|edata|DYNAMIC)$|__ehdr_start$|__aarch64_|__cpu_(model|indicator_init|features2)$|(at_quick_exit|atexit|pthread_atfork|__stack_chk_fail_local|\.TOC\.)$'
# Any extension may need these, so a report must cover them to be of use to `check`.
always_read: [libc.so.6, libm.so.6, libstdc++.so.6, libgcc_s.so.1, libdl.so.2, libpthread.so.0, librt.so.1]

# Code that uses only these has nothing for `check` to judge.
general_purpose_packages: [
  numpy, scipy, pandas, matplotlib, sklearn, PIL, yaml, requests, httpx, tqdm, rich, click, typer, pydantic, packaging,
  psutil, jinja2, regex, setuptools, typing_extensions, pytest, fastapi, openai]

device_build_names: '(^|-)(gpu|cuda\w*|cu\d+|rocm\w*|migraphx|cann)(-|$)'
dropped_modules:
  pkg_resources: setuptools<81
  distutils: setuptools

# The standard modules that Python leaves out when it is built without a library's headers.
optional_standard_modules:
  {_bz2: bzip2, _ctypes: libffi, _curses: ncurses, _lzma: liblzma, _sqlite3: SQLite, _ssl: OpenSSL, _tkinter: Tk,
   readline: readline, zlib: zlib}

# A trial leaves nothing behind, and talks to nothing beyond the host.
trial_variables:
  HOME: "{home}"
  TMPDIR: "{home}"
  XDG_CACHE_HOME: "{home}/.cache"
  XDG_CONFIG_HOME: "{home}/.config"
  XDG_DATA_HOME: "{home}/.local/share"
  CUDA_CACHE_PATH: "{home}/cuda"
  FLASHINFER_WORKSPACE_BASE: "{home}"
  HF_HOME: "{home}/huggingface"
  JAX_COMPILATION_CACHE_DIR: "{home}/jax"
  MPLCONFIGDIR: "{home}/matplotlib"
  NUMBA_CACHE_DIR: "{home}/numba"
  TORCH_EXTENSIONS_DIR: "{home}/torch_extensions"
  TORCH_HOME: "{home}/torch"
  TORCHINDUCTOR_CACHE_DIR: "{home}/inductor"
  TRITON_CACHE_DIR: "{home}/triton"
  TRITON_HOME: "{home}"
  VLLM_CACHE_ROOT: "{home}/vllm"
  VLLM_CONFIG_ROOT: "{home}/vllm"
  PYTHONDONTWRITEBYTECODE: "1"
  DO_NOT_TRACK: "1"
  GRADIO_ANALYTICS_ENABLED: "False"
  HF_HUB_DISABLE_TELEMETRY: "1"
  HF_HUB_OFFLINE: "1"
  LITELLM_LOCAL_MODEL_COST_MAP: "True"
  NO_ALBUMENTATIONS_UPDATE: "1"
  RAY_USAGE_STATS_ENABLED: "0"
  TRANSFORMERS_OFFLINE: "1"
  VLLM_NO_USAGE_STATS: "1"
  WANDB_MODE: disabled
  XLA_PYTHON_CLIENT_PREALLOCATE: "false"

# Signs of device code. Where no reader in formats/ accounts for one, it is a gap.
device_code_sections: '_fatbin$|^__CLANG_OFFLOAD_BUNDLE|^\.llvm\.offloading$|^\.ascend\.kernel|^\.rocm_kpack_ref$'
device_code_registrars: '__[a-z]+RegisterFatBinary$'
