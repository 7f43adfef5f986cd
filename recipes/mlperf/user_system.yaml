# For a recipe that runs the Python of a user's system.
parameters:
  framework:
    help: One of your own systems.
    entry:
      query: system,recipe!.
      named_by: framework
      decides: true
      adds: [parameters, requirements]
      counts: [code, requirements, remote]
