os:
  value: Debian GNU/Linux 12 (bookworm)
  source: /etc/os-release
machine:
  value: x86_64
  source: /usr/bin/python3.11
glibc:
  value: '2.36'
  source: /lib/x86_64-linux-gnu/libc.so.6
libstdcxx:
  value: GLIBCXX_3.4.30
  source: /lib/x86_64-linux-gnu/libstdc++.so.6
container:
  value: docker
  source: /.dockerenv
environment: {}
python:
  path: /usr/bin/python3
  executable: /usr/bin/python3.11
  version: 3.11.2
  extension_suffixes:
  - .cpython-311-x86_64-linux-gnu.so
  - .abi3.so
  - .so
  search_path:
  - /usr/lib/python3.11
  - /usr/lib/python3.11/lib-dynload
  - /usr/lib/python3/dist-packages
  source: --python
loader:
  library_path: []
  preload: []
  default_folders:
  - /lib/x86_64-linux-gnu
  - /usr/lib/x86_64-linux-gnu
  - /lib
  - /usr/lib
  cache:
    ld-linux-x86-64.so.2:
    - /lib/x86_64-linux-gnu/ld-linux-x86-64.so.2
    libBrokenLocale.so:
    - /lib/x86_64-linux-gnu/libBrokenLocale.so
    libBrokenLocale.so.1:
    - /lib/x86_64-linux-gnu/libBrokenLocale.so.1
    libEGL.so:
    - /lib/x86_64-linux-gnu/libEGL.so
    libEGL.so.1:
    - /lib/x86_64-linux-gnu/libEGL.so.1
    libEGL_mesa.so.0:
    - /lib/x86_64-linux-gnu/libEGL_mesa.so.0
    libFLAC.so.12:
    - /lib/x86_64-linux-gnu/libFLAC.so.12
    libGL.so:
    - /lib/x86_64-linux-gnu/libGL.so
    libGL.so.1:
    - /lib/x86_64-linux-gnu/libGL.so.1
    libGLESv1_CM.so:
    - /lib/x86_64-linux-gnu/libGLESv1_CM.so
    libGLESv1_CM.so.1:
    - /lib/x86_64-linux-gnu/libGLESv1_CM.so.1
    libGLESv2.so:
    - /lib/x86_64-linux-gnu/libGLESv2.so
    libGLESv2.so.2:
    - /lib/x86_64-linux-gnu/libGLESv2.so.2
    libGLU.so:
    - /lib/x86_64-linux-gnu/libGLU.so
    libGLU.so.1:
    - /lib/x86_64-linux-gnu/libGLU.so.1
    libGLX.so:
    - /lib/x86_64-linux-gnu/libGLX.so
    libGLX.so.0:
    - /lib/x86_64-linux-gnu/libGLX.so.0
    libGLX_mesa.so.0:
    - /lib/x86_64-linux-gnu/libGLX_mesa.so.0
    libGLdispatch.so:
    - /lib/x86_64-linux-gnu/libGLdispatch.so
    libGLdispatch.so.0:
    - /lib/x86_64-linux-gnu/libGLdispatch.so.0
    libICE.so:
    - /lib/x86_64-linux-gnu/libICE.so
    libICE.so.6:
    - /lib/x86_64-linux-gnu/libICE.so.6
    libLLVM-14.so:
    - /lib/x86_64-linux-gnu/libLLVM-14.so
    libLLVM-14.so.1:
    - /lib/x86_64-linux-gnu/libLLVM-14.so.1
    libLLVM-15.so:
    - /lib/x86_64-linux-gnu/libLLVM-15.so
    libLLVM-15.so.1:
    - /lib/x86_64-linux-gnu/libLLVM-15.so.1
    libLerc.so.4:
    - /lib/x86_64-linux-gnu/libLerc.so.4
    libOpenGL.so:
    - /lib/x86_64-linux-gnu/libOpenGL.so
    libOpenGL.so.0:
    - /lib/x86_64-linux-gnu/libOpenGL.so.0
    libSM.so:
    - /lib/x86_64-linux-gnu/libSM.so
    libSM.so.6:
    - /lib/x86_64-linux-gnu/libSM.so.6
    libSvtAv1Enc.so.1:
    - /lib/x86_64-linux-gnu/libSvtAv1Enc.so.1
    libX11-xcb.so.1:
    - /lib/x86_64-linux-gnu/libX11-xcb.so.1
    libX11.so:
    - /lib/x86_64-linux-gnu/libX11.so
    libX11.so.6:
    - /lib/x86_64-linux-gnu/libX11.so.6
    libXNVCtrl.so.0:
    - /lib/x86_64-linux-gnu/libXNVCtrl.so.0
    libXau.so:
    - /lib/x86_64-linux-gnu/libXau.so
    libXau.so.6:
    - /lib/x86_64-linux-gnu/libXau.so.6
    libXaw.so.7:
    - /lib/x86_64-linux-gnu/libXaw.so.7
    libXcomposite.so:
    - /lib/x86_64-linux-gnu/libXcomposite.so
    libXcomposite.so.1:
    - /lib/x86_64-linux-gnu/libXcomposite.so.1
    libXcursor.so.1:
    - /lib/x86_64-linux-gnu/libXcursor.so.1
    libXdamage.so.1:
    - /lib/x86_64-linux-gnu/libXdamage.so.1
    libXdmcp.so:
    - /lib/x86_64-linux-gnu/libXdmcp.so
    libXdmcp.so.6:
    - /lib/x86_64-linux-gnu/libXdmcp.so.6
    libXext.so:
    - /lib/x86_64-linux-gnu/libXext.so
    libXext.so.6:
    - /lib/x86_64-linux-gnu/libXext.so.6
    libXfixes.so:
    - /lib/x86_64-linux-gnu/libXfixes.so
    libXfixes.so.3:
    - /lib/x86_64-linux-gnu/libXfixes.so.3
    libXft.so:
    - /lib/x86_64-linux-gnu/libXft.so
    libXft.so.2:
    - /lib/x86_64-linux-gnu/libXft.so.2
    libXi.so.6:
    - /lib/x86_64-linux-gnu/libXi.so.6
    libXinerama.so.1:
    - /lib/x86_64-linux-gnu/libXinerama.so.1
    libXmu.so.6:
    - /lib/x86_64-linux-gnu/libXmu.so.6
    libXmuu.so.1:
    - /lib/x86_64-linux-gnu/libXmuu.so.1
    libXpm.so.4:
    - /lib/x86_64-linux-gnu/libXpm.so.4
    libXrandr.so.2:
    - /lib/x86_64-linux-gnu/libXrandr.so.2
    libXrender.so:
    - /lib/x86_64-linux-gnu/libXrender.so
    libXrender.so.1:
    - /lib/x86_64-linux-gnu/libXrender.so.1
    libXss.so:
    - /lib/x86_64-linux-gnu/libXss.so
    libXss.so.1:
    - /lib/x86_64-linux-gnu/libXss.so.1
    libXt.so:
    - /lib/x86_64-linux-gnu/libXt.so
    libXt.so.6:
    - /lib/x86_64-linux-gnu/libXt.so.6
    libXtst.so.6:
    - /lib/x86_64-linux-gnu/libXtst.so.6
    libXv.so.1:
    - /lib/x86_64-linux-gnu/libXv.so.1
    libXxf86dga.so.1:
    - /lib/x86_64-linux-gnu/libXxf86dga.so.1
    libXxf86vm.so.1:
    - /lib/x86_64-linux-gnu/libXxf86vm.so.1
    libabigail.so.1:
    - /lib/x86_64-linux-gnu/libabigail.so.1
    libabsl_bad_any_cast_impl.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_bad_any_cast_impl.so.20220623
    libabsl_bad_optional_access.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_bad_optional_access.so.20220623
    libabsl_bad_variant_access.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_bad_variant_access.so.20220623
    libabsl_base.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_base.so.20220623
    libabsl_city.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_city.so.20220623
    libabsl_civil_time.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_civil_time.so.20220623
    libabsl_cord.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_cord.so.20220623
    libabsl_cord_internal.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_cord_internal.so.20220623
    libabsl_cordz_functions.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_cordz_functions.so.20220623
    libabsl_cordz_handle.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_cordz_handle.so.20220623
    libabsl_cordz_info.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_cordz_info.so.20220623
    libabsl_cordz_sample_token.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_cordz_sample_token.so.20220623
    libabsl_debugging_internal.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_debugging_internal.so.20220623
    libabsl_demangle_internal.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_demangle_internal.so.20220623
    libabsl_examine_stack.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_examine_stack.so.20220623
    libabsl_exponential_biased.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_exponential_biased.so.20220623
    libabsl_failure_signal_handler.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_failure_signal_handler.so.20220623
    libabsl_flags_commandlineflag.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_flags_commandlineflag.so.20220623
    libabsl_flags_commandlineflag_internal.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_flags_commandlineflag_internal.so.20220623
    libabsl_flags_config.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_flags_config.so.20220623
    libabsl_flags_internal.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_flags_internal.so.20220623
    libabsl_flags_marshalling.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_flags_marshalling.so.20220623
    libabsl_flags_parse.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_flags_parse.so.20220623
    libabsl_flags_private_handle_accessor.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_flags_private_handle_accessor.so.20220623
    libabsl_flags_program_name.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_flags_program_name.so.20220623
    libabsl_flags_reflection.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_flags_reflection.so.20220623
    libabsl_flags_usage.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_flags_usage.so.20220623
    libabsl_flags_usage_internal.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_flags_usage_internal.so.20220623
    libabsl_graphcycles_internal.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_graphcycles_internal.so.20220623
    libabsl_hash.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_hash.so.20220623
    libabsl_hashtablez_sampler.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_hashtablez_sampler.so.20220623
    libabsl_int128.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_int128.so.20220623
    libabsl_leak_check.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_leak_check.so.20220623
    libabsl_log_severity.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_log_severity.so.20220623
    libabsl_low_level_hash.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_low_level_hash.so.20220623
    libabsl_malloc_internal.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_malloc_internal.so.20220623
    libabsl_periodic_sampler.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_periodic_sampler.so.20220623
    libabsl_random_distributions.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_random_distributions.so.20220623
    libabsl_random_internal_distribution_test_util.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_random_internal_distribution_test_util.so.20220623
    libabsl_random_internal_platform.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_random_internal_platform.so.20220623
    libabsl_random_internal_pool_urbg.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_random_internal_pool_urbg.so.20220623
    libabsl_random_internal_randen.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_random_internal_randen.so.20220623
    libabsl_random_internal_randen_hwaes.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_random_internal_randen_hwaes.so.20220623
    libabsl_random_internal_randen_hwaes_impl.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_random_internal_randen_hwaes_impl.so.20220623
    libabsl_random_internal_randen_slow.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_random_internal_randen_slow.so.20220623
    libabsl_random_internal_seed_material.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_random_internal_seed_material.so.20220623
    libabsl_random_seed_gen_exception.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_random_seed_gen_exception.so.20220623
    libabsl_random_seed_sequences.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_random_seed_sequences.so.20220623
    libabsl_raw_hash_set.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_raw_hash_set.so.20220623
    libabsl_raw_logging_internal.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_raw_logging_internal.so.20220623
    libabsl_scoped_set_env.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_scoped_set_env.so.20220623
    libabsl_spinlock_wait.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_spinlock_wait.so.20220623
    libabsl_stacktrace.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_stacktrace.so.20220623
    libabsl_status.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_status.so.20220623
    libabsl_statusor.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_statusor.so.20220623
    libabsl_str_format_internal.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_str_format_internal.so.20220623
    libabsl_strerror.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_strerror.so.20220623
    libabsl_strings.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_strings.so.20220623
    libabsl_strings_internal.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_strings_internal.so.20220623
    libabsl_symbolize.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_symbolize.so.20220623
    libabsl_synchronization.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_synchronization.so.20220623
    libabsl_throw_delegate.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_throw_delegate.so.20220623
    libabsl_time.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_time.so.20220623
    libabsl_time_zone.so.20220623:
    - /lib/x86_64-linux-gnu/libabsl_time_zone.so.20220623
    libacl.so.1:
    - /lib/x86_64-linux-gnu/libacl.so.1
    libanl.so:
    - /lib/x86_64-linux-gnu/libanl.so
    libanl.so.1:
    - /lib/x86_64-linux-gnu/libanl.so.1
    libaom.so.3:
    - /lib/x86_64-linux-gnu/libaom.so.3
    libapparmor.so.1:
    - /lib/x86_64-linux-gnu/libapparmor.so.1
    libappstream.so.4:
    - /lib/x86_64-linux-gnu/libappstream.so.4
    libapt-pkg.so.6.0:
    - /lib/x86_64-linux-gnu/libapt-pkg.so.6.0
    libapt-private.so.0.0:
    - /lib/x86_64-linux-gnu/libapt-private.so.0.0
    libarchive.so.13:
    - /lib/x86_64-linux-gnu/libarchive.so.13
    libargon2.so.1:
    - /lib/x86_64-linux-gnu/libargon2.so.1
    libasan.so.8:
    - /lib/x86_64-linux-gnu/libasan.so.8
    libasound.so.2:
    - /lib/x86_64-linux-gnu/libasound.so.2
    libassuan.so.0:
    - /lib/x86_64-linux-gnu/libassuan.so.0
    libasyncns.so.0:
    - /lib/x86_64-linux-gnu/libasyncns.so.0
    libatk-1.0.so.0:
    - /lib/x86_64-linux-gnu/libatk-1.0.so.0
    libatk-bridge-2.0.so.0:
    - /lib/x86_64-linux-gnu/libatk-bridge-2.0.so.0
    libatm.so.1:
    - /lib/x86_64-linux-gnu/libatm.so.1
    libatomic.so.1:
    - /lib/x86_64-linux-gnu/libatomic.so.1
    libatspi.so.0:
    - /lib/x86_64-linux-gnu/libatspi.so.0
    libattr.so.1:
    - /lib/x86_64-linux-gnu/libattr.so.1
    libaudit.so.1:
    - /lib/x86_64-linux-gnu/libaudit.so.1
    libavahi-client.so.3:
    - /lib/x86_64-linux-gnu/libavahi-client.so.3
    libavahi-common.so.3:
    - /lib/x86_64-linux-gnu/libavahi-common.so.3
    libavahi-core.so.7:
    - /lib/x86_64-linux-gnu/libavahi-core.so.7
    libavif.so.15:
    - /lib/x86_64-linux-gnu/libavif.so.15
    libbabeltrace-ctf-metadata.so.1:
    - /lib/x86_64-linux-gnu/libbabeltrace-ctf-metadata.so.1
    libbabeltrace-ctf-text.so.1:
    - /lib/x86_64-linux-gnu/libbabeltrace-ctf-text.so.1
    libbabeltrace-ctf.so.1:
    - /lib/x86_64-linux-gnu/libbabeltrace-ctf.so.1
    libbabeltrace-dummy.so.1:
    - /lib/x86_64-linux-gnu/libbabeltrace-dummy.so.1
    libbabeltrace-lttng-live.so.1:
    - /lib/x86_64-linux-gnu/libbabeltrace-lttng-live.so.1
    libbabeltrace.so.1:
    - /lib/x86_64-linux-gnu/libbabeltrace.so.1
    libbfd-2.40-arm64.so:
    - /lib/x86_64-linux-gnu/libbfd-2.40-arm64.so
    libbfd-2.40-powerpc.so:
    - /lib/x86_64-linux-gnu/libbfd-2.40-powerpc.so
    libbfd-2.40-system.so:
    - /lib/x86_64-linux-gnu/libbfd-2.40-system.so
    libblkid.so.1:
    - /lib/x86_64-linux-gnu/libblkid.so.1
    libboost_filesystem.so.1.74.0:
    - /lib/x86_64-linux-gnu/libboost_filesystem.so.1.74.0
    libboost_iostreams.so.1.74.0:
    - /lib/x86_64-linux-gnu/libboost_iostreams.so.1.74.0
    libboost_program_options.so.1.74.0:
    - /lib/x86_64-linux-gnu/libboost_program_options.so.1.74.0
    libboost_regex.so.1.74.0:
    - /lib/x86_64-linux-gnu/libboost_regex.so.1.74.0
    libbpf.so.1:
    - /lib/x86_64-linux-gnu/libbpf.so.1
    libbrotlicommon.so:
    - /lib/x86_64-linux-gnu/libbrotlicommon.so
    libbrotlicommon.so.1:
    - /lib/x86_64-linux-gnu/libbrotlicommon.so.1
    libbrotlidec.so:
    - /lib/x86_64-linux-gnu/libbrotlidec.so
    libbrotlidec.so.1:
    - /lib/x86_64-linux-gnu/libbrotlidec.so.1
    libbrotlienc.so:
    - /lib/x86_64-linux-gnu/libbrotlienc.so
    libbrotlienc.so.1:
    - /lib/x86_64-linux-gnu/libbrotlienc.so.1
    libbsd.so.0:
    - /lib/x86_64-linux-gnu/libbsd.so.0
    libbz2.so:
    - /lib/x86_64-linux-gnu/libbz2.so
    libbz2.so.1.0:
    - /lib/x86_64-linux-gnu/libbz2.so.1.0
    libc.so.6:
    - /lib/x86_64-linux-gnu/libc.so.6
    libc_malloc_debug.so:
    - /lib/x86_64-linux-gnu/libc_malloc_debug.so
    libc_malloc_debug.so.0:
    - /lib/x86_64-linux-gnu/libc_malloc_debug.so.0
    libcairo-gobject.so.2:
    - /lib/x86_64-linux-gnu/libcairo-gobject.so.2
    libcairo.so.2:
    - /lib/x86_64-linux-gnu/libcairo.so.2
    libcap-ng.so.0:
    - /lib/x86_64-linux-gnu/libcap-ng.so.0
    libcap.so.2:
    - /lib/x86_64-linux-gnu/libcap.so.2
    libcbor.so.0.8:
    - /lib/x86_64-linux-gnu/libcbor.so.0.8
    libcc1.so.0:
    - /lib/x86_64-linux-gnu/libcc1.so.0
    libcheckpoint.so:
    - /usr/local/cuda-13.0/lib/libcheckpoint.so
    libclang-cpp.so.14:
    - /lib/x86_64-linux-gnu/libclang-cpp.so.14
    libcolord.so.2:
    - /lib/x86_64-linux-gnu/libcolord.so.2
    libcolordprivate.so.2:
    - /lib/x86_64-linux-gnu/libcolordprivate.so.2
    libcom_err.so.2:
    - /lib/x86_64-linux-gnu/libcom_err.so.2
    libcrypt.so:
    - /lib/x86_64-linux-gnu/libcrypt.so
    libcrypt.so.1:
    - /lib/x86_64-linux-gnu/libcrypt.so.1
    libcrypto.so:
    - /lib/x86_64-linux-gnu/libcrypto.so
    libcrypto.so.3:
    - /lib/x86_64-linux-gnu/libcrypto.so.3
    libcryptsetup.so.12:
    - /lib/x86_64-linux-gnu/libcryptsetup.so.12
    libctf-arm64.so:
    - /lib/x86_64-linux-gnu/libctf-arm64.so
    libctf-arm64.so.0:
    - /lib/x86_64-linux-gnu/libctf-arm64.so.0
    libctf-nobfd-arm64.so:
    - /lib/x86_64-linux-gnu/libctf-nobfd-arm64.so
    libctf-nobfd-arm64.so.0:
    - /lib/x86_64-linux-gnu/libctf-nobfd-arm64.so.0
    libctf-nobfd-powerpc.so:
    - /lib/x86_64-linux-gnu/libctf-nobfd-powerpc.so
    libctf-nobfd-powerpc.so.0:
    - /lib/x86_64-linux-gnu/libctf-nobfd-powerpc.so.0
    libctf-nobfd.so.0:
    - /lib/x86_64-linux-gnu/libctf-nobfd.so.0
    libctf-powerpc.so:
    - /lib/x86_64-linux-gnu/libctf-powerpc.so
    libctf-powerpc.so.0:
    - /lib/x86_64-linux-gnu/libctf-powerpc.so.0
    libctf.so.0:
    - /lib/x86_64-linux-gnu/libctf.so.0
    libcudart.so:
    - /usr/local/cuda-13.0/lib/libcudart.so
    libcudart.so.13:
    - /usr/local/cuda-13.0/lib/libcudart.so.13
    libcups.so.2:
    - /lib/x86_64-linux-gnu/libcups.so.2
    libcupti.so:
    - /usr/local/cuda-13.0/lib/libcupti.so
    libcupti.so.13:
    - /usr/local/cuda-13.0/lib/libcupti.so.13
    libcurl-gnutls.so.4:
    - /lib/x86_64-linux-gnu/libcurl-gnutls.so.4
    libcurl-nss.so.4:
    - /lib/x86_64-linux-gnu/libcurl-nss.so.4
    libcurl.so.4:
    - /lib/x86_64-linux-gnu/libcurl.so.4
    libdaemon.so.0:
    - /lib/x86_64-linux-gnu/libdaemon.so.0
    libdatrie.so.1:
    - /lib/x86_64-linux-gnu/libdatrie.so.1
    libdav1d.so.6:
    - /lib/x86_64-linux-gnu/libdav1d.so.6
    libdb-5.3.so:
    - /lib/x86_64-linux-gnu/libdb-5.3.so
    libdbus-1.so.3:
    - /lib/x86_64-linux-gnu/libdbus-1.so.3
    libdcerpc-binding.so.0:
    - /lib/x86_64-linux-gnu/libdcerpc-binding.so.0
    libdcerpc-samr.so.0:
    - /lib/x86_64-linux-gnu/libdcerpc-samr.so.0
    libdcerpc-server-core.so.0:
    - /lib/x86_64-linux-gnu/libdcerpc-server-core.so.0
    libdcerpc-server.so.0:
    - /lib/x86_64-linux-gnu/libdcerpc-server.so.0
    libdcerpc.so.0:
    - /lib/x86_64-linux-gnu/libdcerpc.so.0
    libdconf.so.1:
    - /lib/x86_64-linux-gnu/libdconf.so.1
    libde265.so.0:
    - /lib/x86_64-linux-gnu/libde265.so.0
    libdebconfclient.so.0:
    - /lib/x86_64-linux-gnu/libdebconfclient.so.0
    libdebuginfod.so.1:
    - /lib/x86_64-linux-gnu/libdebuginfod.so.1
    libdeflate.so.0:
    - /lib/x86_64-linux-gnu/libdeflate.so.0
    libdevmapper.so.1.02.1:
    - /lib/x86_64-linux-gnu/libdevmapper.so.1.02.1
    libdl.so.2:
    - /lib/x86_64-linux-gnu/libdl.so.2
    libdouble-conversion.so.3:
    - /lib/x86_64-linux-gnu/libdouble-conversion.so.3
    libdrm.so.2:
    - /lib/x86_64-linux-gnu/libdrm.so.2
    libdrm_amdgpu.so.1:
    - /lib/x86_64-linux-gnu/libdrm_amdgpu.so.1
    libdrm_intel.so.1:
    - /lib/x86_64-linux-gnu/libdrm_intel.so.1
    libdrm_nouveau.so.2:
    - /lib/x86_64-linux-gnu/libdrm_nouveau.so.2
    libdrm_radeon.so.1:
    - /lib/x86_64-linux-gnu/libdrm_radeon.so.1
    libdrop_ambient.so.0:
    - /lib/x86_64-linux-gnu/libdrop_ambient.so.0
    libduktape.so.207:
    - /lib/x86_64-linux-gnu/libduktape.so.207
    libdw.so.1:
    - /lib/x86_64-linux-gnu/libdw.so.1
    libe2p.so.2:
    - /lib/x86_64-linux-gnu/libe2p.so.2
    libedit.so.2:
    - /lib/x86_64-linux-gnu/libedit.so.2
    libelf.so.1:
    - /lib/x86_64-linux-gnu/libelf.so.1
    libepoxy.so.0:
    - /lib/x86_64-linux-gnu/libepoxy.so.0
    libevent-2.1.so.7:
    - /lib/x86_64-linux-gnu/libevent-2.1.so.7
    libevent_core-2.1.so.7:
    - /lib/x86_64-linux-gnu/libevent_core-2.1.so.7
    libexpat.so:
    - /lib/x86_64-linux-gnu/libexpat.so
    libexpat.so.1:
    - /lib/x86_64-linux-gnu/libexpat.so.1
    libexpatw.so:
    - /lib/x86_64-linux-gnu/libexpatw.so
    libexpatw.so.1:
    - /lib/x86_64-linux-gnu/libexpatw.so.1
    libexslt.so:
    - /lib/x86_64-linux-gnu/libexslt.so
    libexslt.so.0:
    - /lib/x86_64-linux-gnu/libexslt.so.0
    libext2fs.so.2:
    - /lib/x86_64-linux-gnu/libext2fs.so.2
    libfakeroot-0.so:
    - /usr/lib/x86_64-linux-gnu/libfakeroot/libfakeroot-0.so
    libfdisk.so.1:
    - /lib/x86_64-linux-gnu/libfdisk.so.1
    libffi.so:
    - /lib/x86_64-linux-gnu/libffi.so
    libffi.so.8:
    - /lib/x86_64-linux-gnu/libffi.so.8
    libfido2.so.1:
    - /lib/x86_64-linux-gnu/libfido2.so.1
    libfontconfig.so:
    - /lib/x86_64-linux-gnu/libfontconfig.so
    libfontconfig.so.1:
    - /lib/x86_64-linux-gnu/libfontconfig.so.1
    libfontenc.so.1:
    - /lib/x86_64-linux-gnu/libfontenc.so.1
    libform.so:
    - /lib/x86_64-linux-gnu/libform.so
    libform.so.6:
    - /lib/x86_64-linux-gnu/libform.so.6
    libformw.so:
    - /lib/x86_64-linux-gnu/libformw.so
    libformw.so.6:
    - /lib/x86_64-linux-gnu/libformw.so.6
    libfreebl3.so:
    - /lib/x86_64-linux-gnu/libfreebl3.so
    libfreeblpriv3.so:
    - /lib/x86_64-linux-gnu/libfreeblpriv3.so
    libfreetype.so:
    - /lib/x86_64-linux-gnu/libfreetype.so
    libfreetype.so.6:
    - /lib/x86_64-linux-gnu/libfreetype.so.6
    libfribidi.so.0:
    - /lib/x86_64-linux-gnu/libfribidi.so.0
    libgailutil.so.18:
    - /lib/x86_64-linux-gnu/libgailutil.so.18
    libgav1.so.1:
    - /lib/x86_64-linux-gnu/libgav1.so.1
    libgbm.so.1:
    - /lib/x86_64-linux-gnu/libgbm.so.1
    libgcc_s.so.1:
    - /lib/x86_64-linux-gnu/libgcc_s.so.1
    libgcrypt.so:
    - /lib/x86_64-linux-gnu/libgcrypt.so
    libgcrypt.so.20:
    - /lib/x86_64-linux-gnu/libgcrypt.so.20
    libgd.so.3:
    - /lib/x86_64-linux-gnu/libgd.so.3
    libgdbm.so.6:
    - /lib/x86_64-linux-gnu/libgdbm.so.6
    libgdbm_compat.so.4:
    - /lib/x86_64-linux-gnu/libgdbm_compat.so.4
    libgdk-3.so.0:
    - /lib/x86_64-linux-gnu/libgdk-3.so.0
    libgdk-x11-2.0.so.0:
    - /lib/x86_64-linux-gnu/libgdk-x11-2.0.so.0
    libgdk_pixbuf-2.0.so.0:
    - /lib/x86_64-linux-gnu/libgdk_pixbuf-2.0.so.0
    libgettextlib-0.21.so:
    - /lib/x86_64-linux-gnu/libgettextlib-0.21.so
    libgettextsrc-0.21.so:
    - /lib/x86_64-linux-gnu/libgettextsrc-0.21.so
    libgif.so.7:
    - /lib/x86_64-linux-gnu/libgif.so.7
    libgio-2.0.so.0:
    - /lib/x86_64-linux-gnu/libgio-2.0.so.0
    libgirepository-1.0.so.1:
    - /lib/x86_64-linux-gnu/libgirepository-1.0.so.1
    libglapi.so.0:
    - /lib/x86_64-linux-gnu/libglapi.so.0
    libglib-2.0.so.0:
    - /lib/x86_64-linux-gnu/libglib-2.0.so.0
    libglut.so:
    - /lib/x86_64-linux-gnu/libglut.so
    libglut.so.3.12:
    - /lib/x86_64-linux-gnu/libglut.so.3.12
    libgmodule-2.0.so.0:
    - /lib/x86_64-linux-gnu/libgmodule-2.0.so.0
    libgmp.so:
    - /lib/x86_64-linux-gnu/libgmp.so
    libgmp.so.10:
    - /lib/x86_64-linux-gnu/libgmp.so.10
    libgmpxx.so:
    - /lib/x86_64-linux-gnu/libgmpxx.so
    libgmpxx.so.4:
    - /lib/x86_64-linux-gnu/libgmpxx.so.4
    libgnutls-dane.so:
    - /lib/x86_64-linux-gnu/libgnutls-dane.so
    libgnutls-dane.so.0:
    - /lib/x86_64-linux-gnu/libgnutls-dane.so.0
    libgnutls-openssl.so:
    - /lib/x86_64-linux-gnu/libgnutls-openssl.so
    libgnutls-openssl.so.27:
    - /lib/x86_64-linux-gnu/libgnutls-openssl.so.27
    libgnutls.so:
    - /lib/x86_64-linux-gnu/libgnutls.so
    libgnutls.so.30:
    - /lib/x86_64-linux-gnu/libgnutls.so.30
    libgnutlsxx.so:
    - /lib/x86_64-linux-gnu/libgnutlsxx.so
    libgnutlsxx.so.30:
    - /lib/x86_64-linux-gnu/libgnutlsxx.so.30
    libgobject-2.0.so.0:
    - /lib/x86_64-linux-gnu/libgobject-2.0.so.0
    libgomp.so.1:
    - /lib/x86_64-linux-gnu/libgomp.so.1
    libgpg-error.so:
    - /lib/x86_64-linux-gnu/libgpg-error.so
    libgpg-error.so.0:
    - /lib/x86_64-linux-gnu/libgpg-error.so.0
    libgpm.so.2:
    - /lib/x86_64-linux-gnu/libgpm.so.2
    libgprofng.so.0:
    - /lib/x86_64-linux-gnu/libgprofng.so.0
    libgraphite2.so.3:
    - /lib/x86_64-linux-gnu/libgraphite2.so.3
    libgssapi_krb5.so.2:
    - /lib/x86_64-linux-gnu/libgssapi_krb5.so.2
    libgstbase-1.0.so.0:
    - /lib/x86_64-linux-gnu/libgstbase-1.0.so.0
    libgstcheck-1.0.so.0:
    - /lib/x86_64-linux-gnu/libgstcheck-1.0.so.0
    libgstcontroller-1.0.so.0:
    - /lib/x86_64-linux-gnu/libgstcontroller-1.0.so.0
    libgstnet-1.0.so.0:
    - /lib/x86_64-linux-gnu/libgstnet-1.0.so.0
    libgstreamer-1.0.so.0:
    - /lib/x86_64-linux-gnu/libgstreamer-1.0.so.0
    libgthread-2.0.so.0:
    - /lib/x86_64-linux-gnu/libgthread-2.0.so.0
    libgtk-3.so.0:
    - /lib/x86_64-linux-gnu/libgtk-3.so.0
    libgtk-x11-2.0.so.0:
    - /lib/x86_64-linux-gnu/libgtk-x11-2.0.so.0
    libgudev-1.0.so.0:
    - /lib/x86_64-linux-gnu/libgudev-1.0.so.0
    libhandy-1.so.0:
    - /lib/x86_64-linux-gnu/libhandy-1.so.0
    libharfbuzz-subset.so.0:
    - /lib/x86_64-linux-gnu/libharfbuzz-subset.so.0
    libharfbuzz.so.0:
    - /lib/x86_64-linux-gnu/libharfbuzz.so.0
    libheif.so.1:
    - /lib/x86_64-linux-gnu/libheif.so.1
    libhistory.so:
    - /lib/x86_64-linux-gnu/libhistory.so
    libhistory.so.8:
    - /lib/x86_64-linux-gnu/libhistory.so.8
    libhogweed.so:
    - /lib/x86_64-linux-gnu/libhogweed.so
    libhogweed.so.6:
    - /lib/x86_64-linux-gnu/libhogweed.so.6
    libicudata.so:
    - /lib/x86_64-linux-gnu/libicudata.so
    libicudata.so.72:
    - /lib/x86_64-linux-gnu/libicudata.so.72
    libicui18n.so:
    - /lib/x86_64-linux-gnu/libicui18n.so
    libicui18n.so.72:
    - /lib/x86_64-linux-gnu/libicui18n.so.72
    libicuio.so:
    - /lib/x86_64-linux-gnu/libicuio.so
    libicuio.so.72:
    - /lib/x86_64-linux-gnu/libicuio.so.72
    libicutest.so:
    - /lib/x86_64-linux-gnu/libicutest.so
    libicutest.so.72:
    - /lib/x86_64-linux-gnu/libicutest.so.72
    libicutu.so:
    - /lib/x86_64-linux-gnu/libicutu.so
    libicutu.so.72:
    - /lib/x86_64-linux-gnu/libicutu.so.72
    libicuuc.so:
    - /lib/x86_64-linux-gnu/libicuuc.so
    libicuuc.so.72:
    - /lib/x86_64-linux-gnu/libicuuc.so.72
    libidn2.so:
    - /lib/x86_64-linux-gnu/libidn2.so
    libidn2.so.0:
    - /lib/x86_64-linux-gnu/libidn2.so.0
    libip4tc.so.2:
    - /lib/x86_64-linux-gnu/libip4tc.so.2
    libipt.so.2:
    - /lib/x86_64-linux-gnu/libipt.so.2
    libisl.so.23:
    - /lib/x86_64-linux-gnu/libisl.so.23
    libitm.so.1:
    - /lib/x86_64-linux-gnu/libitm.so.1
    libjansson.so.4:
    - /lib/x86_64-linux-gnu/libjansson.so.4
    libjbig.so.0:
    - /lib/x86_64-linux-gnu/libjbig.so.0
    libjpeg.so:
    - /lib/x86_64-linux-gnu/libjpeg.so
    libjpeg.so.62:
    - /lib/x86_64-linux-gnu/libjpeg.so.62
    libjq.so.1:
    - /lib/x86_64-linux-gnu/libjq.so.1
    libjson-c.so.5:
    - /lib/x86_64-linux-gnu/libjson-c.so.5
    libjsoncpp.so.25:
    - /lib/x86_64-linux-gnu/libjsoncpp.so.25
    libk5crypto.so.3:
    - /lib/x86_64-linux-gnu/libk5crypto.so.3
    libkeyutils.so.1:
    - /lib/x86_64-linux-gnu/libkeyutils.so.1
    libkmod.so.2:
    - /lib/x86_64-linux-gnu/libkmod.so.2
    libkrb5.so.3:
    - /lib/x86_64-linux-gnu/libkrb5.so.3
    libkrb5support.so.0:
    - /lib/x86_64-linux-gnu/libkrb5support.so.0
    libksba.so.8:
    - /lib/x86_64-linux-gnu/libksba.so.8
    liblber-2.5.so.0:
    - /lib/x86_64-linux-gnu/liblber-2.5.so.0
    liblcms2.so.2:
    - /lib/x86_64-linux-gnu/liblcms2.so.2
    libldap-2.5.so.0:
    - /lib/x86_64-linux-gnu/libldap-2.5.so.0
    libldb.so.2:
    - /lib/x86_64-linux-gnu/libldb.so.2
    liblmdb.so.0:
    - /lib/x86_64-linux-gnu/liblmdb.so.0
    liblsan.so.0:
    - /lib/x86_64-linux-gnu/liblsan.so.0
    liblz4.so.1:
    - /lib/x86_64-linux-gnu/liblz4.so.1
    liblzma.so:
    - /lib/x86_64-linux-gnu/liblzma.so
    liblzma.so.5:
    - /lib/x86_64-linux-gnu/liblzma.so.5
    libm.so.6:
    - /lib/x86_64-linux-gnu/libm.so.6
    libmagic.so:
    - /lib/x86_64-linux-gnu/libmagic.so
    libmagic.so.1:
    - /lib/x86_64-linux-gnu/libmagic.so.1
    libmd.so.0:
    - /lib/x86_64-linux-gnu/libmd.so.0
    libmemusage.so:
    - /lib/x86_64-linux-gnu/libmemusage.so
    libmenu.so:
    - /lib/x86_64-linux-gnu/libmenu.so
    libmenu.so.6:
    - /lib/x86_64-linux-gnu/libmenu.so.6
    libmenuw.so:
    - /lib/x86_64-linux-gnu/libmenuw.so
    libmenuw.so.6:
    - /lib/x86_64-linux-gnu/libmenuw.so.6
    libminizip.so.1:
    - /lib/x86_64-linux-gnu/libminizip.so.1
    libmnl.so.0:
    - /lib/x86_64-linux-gnu/libmnl.so.0
    libmount.so.1:
    - /lib/x86_64-linux-gnu/libmount.so.1
    libmp3lame.so.0:
    - /lib/x86_64-linux-gnu/libmp3lame.so.0
    libmpc.so.3:
    - /lib/x86_64-linux-gnu/libmpc.so.3
    libmpfr.so.6:
    - /lib/x86_64-linux-gnu/libmpfr.so.6
    libmpg123.so.0:
    - /lib/x86_64-linux-gnu/libmpg123.so.0
    libmvec.so:
    - /lib/x86_64-linux-gnu/libmvec.so
    libmvec.so.1:
    - /lib/x86_64-linux-gnu/libmvec.so.1
    libncurses.so.6:
    - /lib/x86_64-linux-gnu/libncurses.so.6
    libncursesw.so.6:
    - /lib/x86_64-linux-gnu/libncursesw.so.6
    libndr-krb5pac.so.0:
    - /lib/x86_64-linux-gnu/libndr-krb5pac.so.0
    libndr-nbt.so.0:
    - /lib/x86_64-linux-gnu/libndr-nbt.so.0
    libndr-standard.so.0:
    - /lib/x86_64-linux-gnu/libndr-standard.so.0
    libndr.so.3:
    - /lib/x86_64-linux-gnu/libndr.so.3
    libnetapi.so.1:
    - /lib/x86_64-linux-gnu/libnetapi.so.1
    libnettle.so:
    - /lib/x86_64-linux-gnu/libnettle.so
    libnettle.so.8:
    - /lib/x86_64-linux-gnu/libnettle.so.8
    libnghttp2.so.14:
    - /lib/x86_64-linux-gnu/libnghttp2.so.14
    libnotify.so.4:
    - /lib/x86_64-linux-gnu/libnotify.so.4
    libnpth.so.0:
    - /lib/x86_64-linux-gnu/libnpth.so.0
    libnsl.so:
    - /lib/x86_64-linux-gnu/libnsl.so
    libnsl.so.1:
    - /lib/x86_64-linux-gnu/libnsl.so.1
    libnsl.so.2:
    - /lib/x86_64-linux-gnu/libnsl.so.2
    libnspr4.so:
    - /lib/x86_64-linux-gnu/libnspr4.so
    libnss3.so:
    - /lib/x86_64-linux-gnu/libnss3.so
    libnss_compat.so:
    - /lib/x86_64-linux-gnu/libnss_compat.so
    libnss_compat.so.2:
    - /lib/x86_64-linux-gnu/libnss_compat.so.2
    libnss_dns.so.2:
    - /lib/x86_64-linux-gnu/libnss_dns.so.2
    libnss_files.so.2:
    - /lib/x86_64-linux-gnu/libnss_files.so.2
    libnss_hesiod.so:
    - /lib/x86_64-linux-gnu/libnss_hesiod.so
    libnss_hesiod.so.2:
    - /lib/x86_64-linux-gnu/libnss_hesiod.so.2
    libnss_mdns.so.2:
    - /lib/x86_64-linux-gnu/libnss_mdns.so.2
    libnss_mdns4.so.2:
    - /lib/x86_64-linux-gnu/libnss_mdns4.so.2
    libnss_mdns4_minimal.so.2:
    - /lib/x86_64-linux-gnu/libnss_mdns4_minimal.so.2
    libnss_mdns6.so.2:
    - /lib/x86_64-linux-gnu/libnss_mdns6.so.2
    libnss_mdns6_minimal.so.2:
    - /lib/x86_64-linux-gnu/libnss_mdns6_minimal.so.2
    libnss_mdns_minimal.so.2:
    - /lib/x86_64-linux-gnu/libnss_mdns_minimal.so.2
    libnss_systemd.so.2:
    - /lib/x86_64-linux-gnu/libnss_systemd.so.2
    libnssckbi.so:
    - /lib/x86_64-linux-gnu/libnssckbi.so
    libnssdbm3.so:
    - /lib/x86_64-linux-gnu/libnssdbm3.so
    libnssutil3.so:
    - /lib/x86_64-linux-gnu/libnssutil3.so
    libnuma.so.1:
    - /lib/x86_64-linux-gnu/libnuma.so.1
    libnvperf_host.so:
    - /usr/local/cuda-13.0/lib/libnvperf_host.so
    libnvperf_target.so:
    - /usr/local/cuda-13.0/lib/libnvperf_target.so
    libnvtx3interop.so:
    - /usr/local/cuda-13.0/lib/libnvtx3interop.so
    libnvtx3interop.so.1:
    - /usr/local/cuda-13.0/lib/libnvtx3interop.so.1
    libnvvm.so:
    - /usr/local/cuda-13.0/lib/libnvvm.so
    libnvvm.so.4:
    - /usr/local/cuda-13.0/lib/libnvvm.so.4
    libogg.so.0:
    - /lib/x86_64-linux-gnu/libogg.so.0
    libonig.so.5:
    - /lib/x86_64-linux-gnu/libonig.so.5
    libopcodes-2.40-arm64.so:
    - /lib/x86_64-linux-gnu/libopcodes-2.40-arm64.so
    libopcodes-2.40-powerpc.so:
    - /lib/x86_64-linux-gnu/libopcodes-2.40-powerpc.so
    libopcodes-2.40-system.so:
    - /lib/x86_64-linux-gnu/libopcodes-2.40-system.so
    libopencsd.so.1:
    - /lib/x86_64-linux-gnu/libopencsd.so.1
    libopencsd_c_api.so.1:
    - /lib/x86_64-linux-gnu/libopencsd_c_api.so.1
    libopenh264.so.7:
    - /lib/x86_64-linux-gnu/libopenh264.so.7
    libopenjp2.so.7:
    - /lib/x86_64-linux-gnu/libopenjp2.so.7
    libopus.so.0:
    - /lib/x86_64-linux-gnu/libopus.so.0
    libp11-kit.so:
    - /lib/x86_64-linux-gnu/libp11-kit.so
    libp11-kit.so.0:
    - /lib/x86_64-linux-gnu/libp11-kit.so.0
    libpackagekit-glib2.so.18:
    - /lib/x86_64-linux-gnu/libpackagekit-glib2.so.18
    libpam.so.0:
    - /lib/x86_64-linux-gnu/libpam.so.0
    libpam_misc.so.0:
    - /lib/x86_64-linux-gnu/libpam_misc.so.0
    libpamc.so.0:
    - /lib/x86_64-linux-gnu/libpamc.so.0
    libpanel.so:
    - /lib/x86_64-linux-gnu/libpanel.so
    libpanel.so.6:
    - /lib/x86_64-linux-gnu/libpanel.so.6
    libpanelw.so:
    - /lib/x86_64-linux-gnu/libpanelw.so
    libpanelw.so.6:
    - /lib/x86_64-linux-gnu/libpanelw.so.6
    libpango-1.0.so.0:
    - /lib/x86_64-linux-gnu/libpango-1.0.so.0
    libpangocairo-1.0.so.0:
    - /lib/x86_64-linux-gnu/libpangocairo-1.0.so.0
    libpangoft2-1.0.so.0:
    - /lib/x86_64-linux-gnu/libpangoft2-1.0.so.0
    libpangoxft-1.0.so.0:
    - /lib/x86_64-linux-gnu/libpangoxft-1.0.so.0
    libpciaccess.so.0:
    - /lib/x86_64-linux-gnu/libpciaccess.so.0
    libpcprofile.so:
    - /lib/x86_64-linux-gnu/libpcprofile.so
    libpcre2-8.so.0:
    - /lib/x86_64-linux-gnu/libpcre2-8.so.0
    libpcsamplingutil.so:
    - /usr/local/cuda-13.0/lib/libpcsamplingutil.so
    libpcsclite.so.1:
    - /lib/x86_64-linux-gnu/libpcsclite.so.1
    libperl.so.5.36:
    - /lib/x86_64-linux-gnu/libperl.so.5.36
    libpfm.so.4:
    - /lib/x86_64-linux-gnu/libpfm.so.4
    libpipeline.so.1:
    - /lib/x86_64-linux-gnu/libpipeline.so.1
    libpixman-1.so.0:
    - /lib/x86_64-linux-gnu/libpixman-1.so.0
    libpkgconf.so.3:
    - /lib/x86_64-linux-gnu/libpkgconf.so.3
    libplc4.so:
    - /lib/x86_64-linux-gnu/libplc4.so
    libplds4.so:
    - /lib/x86_64-linux-gnu/libplds4.so
    libpng16.so:
    - /lib/x86_64-linux-gnu/libpng16.so
    libpng16.so.16:
    - /lib/x86_64-linux-gnu/libpng16.so.16
    libpolkit-agent-1.so.0:
    - /lib/x86_64-linux-gnu/libpolkit-agent-1.so.0
    libpolkit-gobject-1.so.0:
    - /lib/x86_64-linux-gnu/libpolkit-gobject-1.so.0
    libpopt.so.0:
    - /lib/x86_64-linux-gnu/libpopt.so.0
    libpq.so:
    - /lib/x86_64-linux-gnu/libpq.so
    libpq.so.5:
    - /lib/x86_64-linux-gnu/libpq.so.5
    libproc2.so.0:
    - /lib/x86_64-linux-gnu/libproc2.so.0
    libpsl.so.5:
    - /lib/x86_64-linux-gnu/libpsl.so.5
    libpsx.so.2:
    - /lib/x86_64-linux-gnu/libpsx.so.2
    libpthread.so.0:
    - /lib/x86_64-linux-gnu/libpthread.so.0
    libpulse-simple.so.0:
    - /lib/x86_64-linux-gnu/libpulse-simple.so.0
    libpulse.so.0:
    - /lib/x86_64-linux-gnu/libpulse.so.0
    libpython3.11.so:
    - /lib/x86_64-linux-gnu/libpython3.11.so
    libpython3.11.so.1.0:
    - /lib/x86_64-linux-gnu/libpython3.11.so.1.0
    libquadmath.so.0:
    - /lib/x86_64-linux-gnu/libquadmath.so.0
    librav1e.so.0:
    - /lib/x86_64-linux-gnu/librav1e.so.0
    libreadline.so:
    - /lib/x86_64-linux-gnu/libreadline.so
    libreadline.so.8:
    - /lib/x86_64-linux-gnu/libreadline.so.8
    libresolv.so:
    - /lib/x86_64-linux-gnu/libresolv.so
    libresolv.so.2:
    - /lib/x86_64-linux-gnu/libresolv.so.2
    librhash.so.0:
    - /lib/x86_64-linux-gnu/librhash.so.0
    librsvg-2.so.2:
    - /lib/x86_64-linux-gnu/librsvg-2.so.2
    librt.so.1:
    - /lib/x86_64-linux-gnu/librt.so.1
    librtmp.so.1:
    - /lib/x86_64-linux-gnu/librtmp.so.1
    libsamba-credentials.so.1:
    - /lib/x86_64-linux-gnu/libsamba-credentials.so.1
    libsamba-errors.so.1:
    - /lib/x86_64-linux-gnu/libsamba-errors.so.1
    libsamba-hostconfig.so.0:
    - /lib/x86_64-linux-gnu/libsamba-hostconfig.so.0
    libsamba-passdb.so.0:
    - /lib/x86_64-linux-gnu/libsamba-passdb.so.0
    libsamba-util.so.0:
    - /lib/x86_64-linux-gnu/libsamba-util.so.0
    libsamdb.so.0:
    - /lib/x86_64-linux-gnu/libsamdb.so.0
    libsasl2.so.2:
    - /lib/x86_64-linux-gnu/libsasl2.so.2
    libseccomp.so.2:
    - /lib/x86_64-linux-gnu/libseccomp.so.2
    libsecret-1.so.0:
    - /lib/x86_64-linux-gnu/libsecret-1.so.0
    libselinux.so.1:
    - /lib/x86_64-linux-gnu/libselinux.so.1
    libsemanage.so.2:
    - /lib/x86_64-linux-gnu/libsemanage.so.2
    libsensors.so.5:
    - /lib/x86_64-linux-gnu/libsensors.so.5
    libsepol.so.2:
    - /lib/x86_64-linux-gnu/libsepol.so.2
    libsframe.so.0:
    - /lib/x86_64-linux-gnu/libsframe.so.0
    libslang.so.2:
    - /lib/x86_64-linux-gnu/libslang.so.2
    libsmartcols.so.1:
    - /lib/x86_64-linux-gnu/libsmartcols.so.1
    libsmbclient.so.0:
    - /lib/x86_64-linux-gnu/libsmbclient.so.0
    libsmbconf.so.0:
    - /lib/x86_64-linux-gnu/libsmbconf.so.0
    libsmbldap.so.2:
    - /lib/x86_64-linux-gnu/libsmbldap.so.2
    libsmime3.so:
    - /lib/x86_64-linux-gnu/libsmime3.so
    libsndfile.so.1:
    - /lib/x86_64-linux-gnu/libsndfile.so.1
    libsodium.so.23:
    - /lib/x86_64-linux-gnu/libsodium.so.23
    libsoftokn3.so:
    - /lib/x86_64-linux-gnu/libsoftokn3.so
    libsource-highlight.so.4:
    - /lib/x86_64-linux-gnu/libsource-highlight.so.4
    libsqlite3.so:
    - /lib/x86_64-linux-gnu/libsqlite3.so
    libsqlite3.so.0:
    - /lib/x86_64-linux-gnu/libsqlite3.so.0
    libss.so.2:
    - /lib/x86_64-linux-gnu/libss.so.2
    libssh2.so.1:
    - /lib/x86_64-linux-gnu/libssh2.so.1
    libssl.so:
    - /lib/x86_64-linux-gnu/libssl.so
    libssl.so.3:
    - /lib/x86_64-linux-gnu/libssl.so.3
    libssl3.so:
    - /lib/x86_64-linux-gnu/libssl3.so
    libstdc++.so.6:
    - /lib/x86_64-linux-gnu/libstdc++.so.6
    libstemmer.so.0d:
    - /lib/x86_64-linux-gnu/libstemmer.so.0d
    libsystemd.so.0:
    - /lib/x86_64-linux-gnu/libsystemd.so.0
    libtalloc.so.2:
    - /lib/x86_64-linux-gnu/libtalloc.so.2
    libtasn1.so:
    - /lib/x86_64-linux-gnu/libtasn1.so
    libtasn1.so.6:
    - /lib/x86_64-linux-gnu/libtasn1.so.6
    libtcl8.6.so:
    - /lib/x86_64-linux-gnu/libtcl8.6.so
    libtdb.so.1:
    - /lib/x86_64-linux-gnu/libtdb.so.1
    libtevent-util.so.0:
    - /lib/x86_64-linux-gnu/libtevent-util.so.0
    libtevent.so.0:
    - /lib/x86_64-linux-gnu/libtevent.so.0
    libthai.so.0:
    - /lib/x86_64-linux-gnu/libthai.so.0
    libthread_db.so:
    - /lib/x86_64-linux-gnu/libthread_db.so
    libthread_db.so.1:
    - /lib/x86_64-linux-gnu/libthread_db.so.1
    libtic.so:
    - /lib/x86_64-linux-gnu/libtic.so
    libtic.so.6:
    - /lib/x86_64-linux-gnu/libtic.so.6
    libtiff.so.6:
    - /lib/x86_64-linux-gnu/libtiff.so.6
    libtinfo.so:
    - /lib/x86_64-linux-gnu/libtinfo.so
    libtinfo.so.6:
    - /lib/x86_64-linux-gnu/libtinfo.so.6
    libtirpc.so:
    - /lib/x86_64-linux-gnu/libtirpc.so
    libtirpc.so.3:
    - /lib/x86_64-linux-gnu/libtirpc.so.3
    libtk8.6.so:
    - /lib/x86_64-linux-gnu/libtk8.6.so
    libtsan.so.2:
    - /lib/x86_64-linux-gnu/libtsan.so.2
    libubsan.so.1:
    - /lib/x86_64-linux-gnu/libubsan.so.1
    libuchardet.so.0:
    - /lib/x86_64-linux-gnu/libuchardet.so.0
    libudev.so.1:
    - /lib/x86_64-linux-gnu/libudev.so.1
    libunbound.so.8:
    - /lib/x86_64-linux-gnu/libunbound.so.8
    libunistring.so.2:
    - /lib/x86_64-linux-gnu/libunistring.so.2
    libunwind-coredump.so.0:
    - /lib/x86_64-linux-gnu/libunwind-coredump.so.0
    libunwind-ptrace.so.0:
    - /lib/x86_64-linux-gnu/libunwind-ptrace.so.0
    libunwind-x86_64.so.8:
    - /lib/x86_64-linux-gnu/libunwind-x86_64.so.8
    libunwind.so.8:
    - /lib/x86_64-linux-gnu/libunwind.so.8
    libupower-glib.so.3:
    - /lib/x86_64-linux-gnu/libupower-glib.so.3
    libusb-1.0.so.0:
    - /lib/x86_64-linux-gnu/libusb-1.0.so.0
    libutempter.so.0:
    - /lib/x86_64-linux-gnu/libutempter.so.0
    libutil.so.1:
    - /lib/x86_64-linux-gnu/libutil.so.1
    libuuid.so:
    - /lib/x86_64-linux-gnu/libuuid.so
    libuuid.so.1:
    - /lib/x86_64-linux-gnu/libuuid.so.1
    libuv.so.1:
    - /lib/x86_64-linux-gnu/libuv.so.1
    libvorbis.so.0:
    - /lib/x86_64-linux-gnu/libvorbis.so.0
    libvorbisenc.so.2:
    - /lib/x86_64-linux-gnu/libvorbisenc.so.2
    libwayland-client.so.0:
    - /lib/x86_64-linux-gnu/libwayland-client.so.0
    libwayland-cursor.so.0:
    - /lib/x86_64-linux-gnu/libwayland-cursor.so.0
    libwayland-egl.so.1:
    - /lib/x86_64-linux-gnu/libwayland-egl.so.1
    libwayland-server.so.0:
    - /lib/x86_64-linux-gnu/libwayland-server.so.0
    libwbclient.so.0:
    - /lib/x86_64-linux-gnu/libwbclient.so.0
    libwebp.so.7:
    - /lib/x86_64-linux-gnu/libwebp.so.7
    libx265.so.199:
    - /lib/x86_64-linux-gnu/libx265.so.199
    libxcb-cursor.so.0:
    - /lib/x86_64-linux-gnu/libxcb-cursor.so.0
    libxcb-dri2.so.0:
    - /lib/x86_64-linux-gnu/libxcb-dri2.so.0
    libxcb-dri3.so.0:
    - /lib/x86_64-linux-gnu/libxcb-dri3.so.0
    libxcb-glx.so.0:
    - /lib/x86_64-linux-gnu/libxcb-glx.so.0
    libxcb-image.so.0:
    - /lib/x86_64-linux-gnu/libxcb-image.so.0
    libxcb-present.so.0:
    - /lib/x86_64-linux-gnu/libxcb-present.so.0
    libxcb-randr.so.0:
    - /lib/x86_64-linux-gnu/libxcb-randr.so.0
    libxcb-render-util.so.0:
    - /lib/x86_64-linux-gnu/libxcb-render-util.so.0
    libxcb-render.so.0:
    - /lib/x86_64-linux-gnu/libxcb-render.so.0
    libxcb-shape.so.0:
    - /lib/x86_64-linux-gnu/libxcb-shape.so.0
    libxcb-shm.so.0:
    - /lib/x86_64-linux-gnu/libxcb-shm.so.0
    libxcb-sync.so.1:
    - /lib/x86_64-linux-gnu/libxcb-sync.so.1
    libxcb-util.so.1:
    - /lib/x86_64-linux-gnu/libxcb-util.so.1
    libxcb-xfixes.so.0:
    - /lib/x86_64-linux-gnu/libxcb-xfixes.so.0
    libxcb-xkb.so.1:
    - /lib/x86_64-linux-gnu/libxcb-xkb.so.1
    libxcb.so:
    - /lib/x86_64-linux-gnu/libxcb.so
    libxcb.so.1:
    - /lib/x86_64-linux-gnu/libxcb.so.1
    libxkbcommon-x11.so.0:
    - /lib/x86_64-linux-gnu/libxkbcommon-x11.so.0
    libxkbcommon.so.0:
    - /lib/x86_64-linux-gnu/libxkbcommon.so.0
    libxkbfile.so.1:
    - /lib/x86_64-linux-gnu/libxkbfile.so.1
    libxml2.so:
    - /lib/x86_64-linux-gnu/libxml2.so
    libxml2.so.2:
    - /lib/x86_64-linux-gnu/libxml2.so.2
    libxmlb.so.2:
    - /lib/x86_64-linux-gnu/libxmlb.so.2
    libxmlsec1-gcrypt.so:
    - /lib/x86_64-linux-gnu/libxmlsec1-gcrypt.so
    libxmlsec1-gcrypt.so.1:
    - /lib/x86_64-linux-gnu/libxmlsec1-gcrypt.so.1
    libxmlsec1-gnutls.so:
    - /lib/x86_64-linux-gnu/libxmlsec1-gnutls.so
    libxmlsec1-gnutls.so.1:
    - /lib/x86_64-linux-gnu/libxmlsec1-gnutls.so.1
    libxmlsec1-nss.so:
    - /lib/x86_64-linux-gnu/libxmlsec1-nss.so
    libxmlsec1-nss.so.1:
    - /lib/x86_64-linux-gnu/libxmlsec1-nss.so.1
    libxmlsec1-openssl.so:
    - /lib/x86_64-linux-gnu/libxmlsec1-openssl.so
    libxmlsec1-openssl.so.1:
    - /lib/x86_64-linux-gnu/libxmlsec1-openssl.so.1
    libxmlsec1.so:
    - /lib/x86_64-linux-gnu/libxmlsec1.so
    libxmlsec1.so.1:
    - /lib/x86_64-linux-gnu/libxmlsec1.so.1
    libxshmfence.so.1:
    - /lib/x86_64-linux-gnu/libxshmfence.so.1
    libxslt.so:
    - /lib/x86_64-linux-gnu/libxslt.so
    libxslt.so.1:
    - /lib/x86_64-linux-gnu/libxslt.so.1
    libxtables.so.12:
    - /lib/x86_64-linux-gnu/libxtables.so.12
    libxxhash.so.0:
    - /lib/x86_64-linux-gnu/libxxhash.so.0
    libyaml-0.so.2:
    - /lib/x86_64-linux-gnu/libyaml-0.so.2
    libyuv.so.0:
    - /lib/x86_64-linux-gnu/libyuv.so.0
    libz.so:
    - /lib/x86_64-linux-gnu/libz.so
    libz.so.1:
    - /lib/x86_64-linux-gnu/libz.so.1
    libz3.so:
    - /lib/x86_64-linux-gnu/libz3.so
    libz3.so.4:
    - /lib/x86_64-linux-gnu/libz3.so.4
    libzstd.so.1:
    - /lib/x86_64-linux-gnu/libzstd.so.1
