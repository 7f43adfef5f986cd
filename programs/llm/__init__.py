"""Code shared by all systems that run a language model: prompts, tokenizers, chat templates."""
