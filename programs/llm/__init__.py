"""What any language model has, whatever runs it: prompts, tokenizers, chat templates."""
