int8:
  lm_head.weight: torch.bfloat16 [279, 32] d004368f574f703e
  model.embed_tokens.weight: torch.bfloat16 [279, 32] 64afde2dd54c860c
  model.layers.0.input_layernorm.weight: torch.bfloat16 [32] 0d52b449b26e689d
  model.layers.0.mlp.down_proj._weight_qdata: torch.int8 [32, 48] 8de186e984314916
  model.layers.0.mlp.down_proj._weight_scale: torch.float32 [32, 1] fdfdbfd6bb680a7b
  model.layers.0.mlp.down_proj._weight_zero_point: torch.int8 [32, 1] 66687aadf862bd77
  model.layers.0.mlp.gate_proj._weight_qdata: torch.int8 [48, 32] 2be8286cd220939d
  model.layers.0.mlp.gate_proj._weight_scale: torch.float32 [48, 1] 1cf09224e151afea
  model.layers.0.mlp.gate_proj._weight_zero_point: torch.int8 [48, 1] 17b0761f87b081d5
  model.layers.0.mlp.up_proj._weight_qdata: torch.int8 [48, 32] 9ccd73d12bc1c88e
  model.layers.0.mlp.up_proj._weight_scale: torch.float32 [48, 1] c438604396d2b749
  model.layers.0.mlp.up_proj._weight_zero_point: torch.int8 [48, 1] 17b0761f87b081d5
  model.layers.0.post_attention_layernorm.weight: torch.bfloat16 [32] 0c1662167ee6a553
  model.layers.0.self_attn.k_proj._weight_qdata: torch.int8 [16, 32] d1d6f7ac5c8d02f4
  model.layers.0.self_attn.k_proj._weight_scale: torch.float32 [16, 1] ff20b44a5d276bd3
  model.layers.0.self_attn.k_proj._weight_zero_point: torch.int8 [16, 1] 374708fff7719dd5
  model.layers.0.self_attn.o_proj._weight_qdata: torch.int8 [32, 32] 13b80bc16603dfe6
  model.layers.0.self_attn.o_proj._weight_scale: torch.float32 [32, 1] 5a619ab00260da7e
  model.layers.0.self_attn.o_proj._weight_zero_point: torch.int8 [32, 1] 66687aadf862bd77
  model.layers.0.self_attn.q_proj._weight_qdata: torch.int8 [32, 32] 73912cdf1397388e
  model.layers.0.self_attn.q_proj._weight_scale: torch.float32 [32, 1] 2a862de13aa2e2e7
  model.layers.0.self_attn.q_proj._weight_zero_point: torch.int8 [32, 1] 66687aadf862bd77
  model.layers.0.self_attn.v_proj._weight_qdata: torch.int8 [16, 32] 2a8b049954b82965
  model.layers.0.self_attn.v_proj._weight_scale: torch.float32 [16, 1] 842090094c0a8e32
  model.layers.0.self_attn.v_proj._weight_zero_point: torch.int8 [16, 1] 374708fff7719dd5
  model.layers.1.input_layernorm.weight: torch.bfloat16 [32] 77e4c0a2b6c3a26f
  model.layers.1.mlp.down_proj._weight_qdata: torch.int8 [32, 48] db1fd423107cece6
  model.layers.1.mlp.down_proj._weight_scale: torch.float32 [32, 1] 72c5d8a10e6663a0
  model.layers.1.mlp.down_proj._weight_zero_point: torch.int8 [32, 1] 66687aadf862bd77
  model.layers.1.mlp.gate_proj._weight_qdata: torch.int8 [48, 32] a735780bd9437490
  model.layers.1.mlp.gate_proj._weight_scale: torch.float32 [48, 1] a37f920ba08a2120
  model.layers.1.mlp.gate_proj._weight_zero_point: torch.int8 [48, 1] 17b0761f87b081d5
  model.layers.1.mlp.up_proj._weight_qdata: torch.int8 [48, 32] 53b1b498072b03e3
  model.layers.1.mlp.up_proj._weight_scale: torch.float32 [48, 1] 5f04901cd29be422
  model.layers.1.mlp.up_proj._weight_zero_point: torch.int8 [48, 1] 17b0761f87b081d5
  model.layers.1.post_attention_layernorm.weight: torch.bfloat16 [32] 2faed347ca4522c3
  model.layers.1.self_attn.k_proj._weight_qdata: torch.int8 [16, 32] 287a79f826429812
  model.layers.1.self_attn.k_proj._weight_scale: torch.float32 [16, 1] 27cb125bc890532d
  model.layers.1.self_attn.k_proj._weight_zero_point: torch.int8 [16, 1] 374708fff7719dd5
  model.layers.1.self_attn.o_proj._weight_qdata: torch.int8 [32, 32] dc2a8835e5cf4c78
  model.layers.1.self_attn.o_proj._weight_scale: torch.float32 [32, 1] 11e8995c611b2cee
  model.layers.1.self_attn.o_proj._weight_zero_point: torch.int8 [32, 1] 66687aadf862bd77
  model.layers.1.self_attn.q_proj._weight_qdata: torch.int8 [32, 32] 601de09e7272252d
  model.layers.1.self_attn.q_proj._weight_scale: torch.float32 [32, 1] a54115bd160be9c7
  model.layers.1.self_attn.q_proj._weight_zero_point: torch.int8 [32, 1] 66687aadf862bd77
  model.layers.1.self_attn.v_proj._weight_qdata: torch.int8 [16, 32] a25a292729b3eefe
  model.layers.1.self_attn.v_proj._weight_scale: torch.float32 [16, 1] e35be57e4a9c8d6d
  model.layers.1.self_attn.v_proj._weight_zero_point: torch.int8 [16, 1] 374708fff7719dd5
  model.norm.weight: torch.bfloat16 [32] 246be520000eb363
