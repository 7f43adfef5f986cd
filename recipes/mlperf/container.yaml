# For a recipe whose server may run in a container.
probes:
  container: {when: container., run: ["${python}", "${programs}", endpoint.probe, container]}
