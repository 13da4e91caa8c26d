kind: verification
version: 1
kernels:
  rms_norm:
    operation: rms_norm
    device:
      device: cpu
      model: x86_64
      torch: 2.13.0+cpu
      clock: a synchronised clock
    candidates:
    - id: right
      name: right
      status: passed
      reason: null
      call: mine.py:built_in
      form: 0
      is_form_confirmed: true
      right_order: null
      speedup: 1.42
      imports: []
      definition: 04af541e5e8f6c18
      files:
        mine.py: sha256 de4952dab12569d1
      cases:
      - sizes:
          dtype: float16
          tokens: 1
          hidden: 8
          eps: 1.0e-05
          magnitude: 1.0
          layout: strided
        status: passed
        error: 0.3
        latency_ms: 0.08106
        spread_ms: 0.0223
        reference_ms: 0.1009
        message: null
      - sizes:
          dtype: float16
          tokens: 1
          hidden: 8
          eps: 1.0e-05
          magnitude: 0.001
          layout: strided
        status: passed
        error: 0.29
        latency_ms: 0.04843
        spread_ms: 0.002499
        reference_ms: 0.07843
        message: null
    - id: hasty
      name: hasty
      status: wrong
      reason: wrong in the cases where magnitude is 0.001
      call: mine.py:hasty
      form: 0
      is_form_confirmed: true
      right_order: null
      speedup: null
      imports: []
      definition: 6facb7a6605ed37d
      files:
        mine.py: sha256 de4952dab12569d1
      cases:
      - sizes:
          dtype: float16
          tokens: 1
          hidden: 8
          eps: 1.0e-05
          magnitude: 1.0
          layout: strided
        status: passed
        error: 0.44
        latency_ms: 0.07384
        spread_ms: 0.006963
        reference_ms: 0.1009
        message: null
      - sizes:
          dtype: float16
          tokens: 1
          hidden: 8
          eps: 1.0e-05
          magnitude: 0.001
          layout: strided
        status: wrong
        error: 2912.52
        latency_ms: null
        spread_ms: null
        reference_ms: 0.07843
        message: out is off by 2,913 epsilons (the limit is 4) in 1 of 1 rows, from row 0
ixprobe: 0.2.0
created: '2026-12-30T09:57:34Z'
