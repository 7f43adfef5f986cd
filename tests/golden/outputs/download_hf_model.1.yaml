whole:
- chat_template.jinja
- config.json
- generation_config.json
- model.safetensors
- tokenizer.json
- tokenizer_config.json
tokenizer only:
- chat_template.jinja
- config.json
- generation_config.json
- tokenizer.json
- tokenizer_config.json
