"""Parsers for the file formats that ixprobe reads. Each takes bytes or text and returns typed records.

Binaries: `elf` reads ELF files, `dumps` saved symbol listings, `fatbin` and `offload` device code, `machine` host
machine code, and `extensions` the API of compiled Python modules. `records` holds results that several of them share.
Source code: `python` and `cxx`. Others: `images` reads container images, `dist_info` package metadata, `logs` and
`log_text` error logs, `kfd` the AMD driver's topology files, and `table_file` CSV and Parquet files.
"""
