name: transformers

packages:
  marks_a_stack: [transformers]

trials:
  - {needs: transformers, imports: "transformers:AutoTokenizer"}
  - {needs: [transformers, torch], imports: "transformers:PreTrainedModel"}
