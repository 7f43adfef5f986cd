summary: vLLM, SGLang, llama.cpp or any other OpenAI-compatible server.
tags: [system]
framework: openai
recipe: loadgen_openai
remote: true
requirements: [httptools==0.9.0, msgspec==0.23.0, urllib3>=2.2, uvloop==0.24.0]
parameters:
  endpoint_url: {default: null, help: "Where it is, as http://HOST:PORT. Its key is $OPENAI_API_KEY."}
  server_command:
    default: null
    help: Start it with this, and stop it afterwards. {port} and {model} are filled in.
  served_model:
    default: null
    pinned_by: served_model
    help: The server's name for the model. By default its only one.
  tokenizer_path:
    {type: path, or_name: true, default: null, help: "Its tokenizer: a folder, or ORG/NAME on the hub."}
  api:
    choices: [completions, chat]
    default: null
    help: By default what endpoint_url names; else completions, if the server has that.
  temperature: {type: float, min: 0, default: null, help: "Sample, if the task allows it."}
  top_p: {type: float, default: null, help: With a temperature.}
  seed: {type: int, min: 0, default: null, help: With a temperature.}
  concurrency:
    {type: int, min: 1, default: null, help: The most requests open at once. By default all are.}
  client_workers:
    {type: int, min: 1, default: null, help: The client's processes. By default one for two cores.}
  request_timeout_s:
    {type: float, min: 0.1, default: 3600, identity: false, help: How long it may stay silent.}
  server_start_timeout_s:
    {type: float, min: 0.1, default: 3600, identity: false, help: How long it may take to start.}
