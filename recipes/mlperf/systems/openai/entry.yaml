summary: vLLM, SGLang, llama.cpp or any other OpenAI-compatible server.
tags: [system]
framework: openai
recipe: loadgen_openai
remote: true
requirements: [urllib3>=2.2]
parameters:
  endpoint_url: {default: null, help: "Where it is, as http://HOST:PORT. Its key is $OPENAI_API_KEY."}
  server_command:
    default: null
    help: Start it with this, and stop it afterwards. {port} and {model} are filled in.
  served_model: {default: null, help: The server's name for the model. By default its only one.}
  tokenizer_path:
    {type: path, or_name: true, default: null, help: "Its tokenizer: a folder, or ORG/NAME on the hub."}
  concurrency: {type: int, min: 1, default: 64, help: The most requests open at once.}
  request_timeout_s:
    {type: float, min: 0.1, default: 3600, identity: false, help: How long it may stay silent.}
  server_start_timeout_s:
    {type: float, min: 0.1, default: 3600, identity: false, help: How long it may take to start.}
