bfloat16:
  lm_head.weight: torch.bfloat16 [279, 32] d004368f574f703e
  model.embed_tokens.weight: torch.bfloat16 [279, 32] 64afde2dd54c860c
  model.layers.0.input_layernorm.weight: torch.bfloat16 [32] 0d52b449b26e689d
  model.layers.0.mlp.down_proj.weight: torch.bfloat16 [32, 48] 2ce0f3fbaf560940
  model.layers.0.mlp.gate_proj.weight: torch.bfloat16 [48, 32] d77af09f565f240b
  model.layers.0.mlp.up_proj.weight: torch.bfloat16 [48, 32] e3a4f1fec303e71b
  model.layers.0.post_attention_layernorm.weight: torch.bfloat16 [32] 0c1662167ee6a553
  model.layers.0.self_attn.k_proj.weight: torch.bfloat16 [16, 32] 1fcb57a889d4ebcf
  model.layers.0.self_attn.o_proj.weight: torch.bfloat16 [32, 32] 14d6c9de7149d19a
  model.layers.0.self_attn.q_proj.weight: torch.bfloat16 [32, 32] 7b2352fd5987f0d1
  model.layers.0.self_attn.v_proj.weight: torch.bfloat16 [16, 32] b890e4495646f020
  model.layers.1.input_layernorm.weight: torch.bfloat16 [32] 77e4c0a2b6c3a26f
  model.layers.1.mlp.down_proj.weight: torch.bfloat16 [32, 48] 4b56905b44883e58
  model.layers.1.mlp.gate_proj.weight: torch.bfloat16 [48, 32] 7398384ec1997c09
  model.layers.1.mlp.up_proj.weight: torch.bfloat16 [48, 32] 5ca91f31522cbc2b
  model.layers.1.post_attention_layernorm.weight: torch.bfloat16 [32] 2faed347ca4522c3
  model.layers.1.self_attn.k_proj.weight: torch.bfloat16 [16, 32] d91a67d9fe32b360
  model.layers.1.self_attn.o_proj.weight: torch.bfloat16 [32, 32] 3618937b83d1edf3
  model.layers.1.self_attn.q_proj.weight: torch.bfloat16 [32, 32] 5b6ffb9de5b3d75a
  model.layers.1.self_attn.v_proj.weight: torch.bfloat16 [16, 32] 65e428880ed2fb7c
  model.norm.weight: torch.bfloat16 [32] 246be520000eb363
