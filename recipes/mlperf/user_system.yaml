# For a recipe that runs a user's own system, which is written in Python.
parameters:
  framework:
    help: The name of your own system under test.
    entry:
      query: system,recipe!.
      named_by: framework
      decides: true
      adds: [parameters, requirements]
      counts: [code, requirements, remote]
