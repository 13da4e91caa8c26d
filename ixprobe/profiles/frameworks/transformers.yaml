name: transformers

packages:
  source: [transformers]
  marks_a_stack: [transformers]

trials:
  - {needs: transformers, imports: "transformers:AutoTokenizer"}
  - {needs: [transformers, torch], imports: "transformers:PreTrainedModel"}


models:
  program: transformers_program
  rank: 3
  own_modules: '\.models\.'
  usual_tests: 'past_key_values|cache_params|use_cache'
