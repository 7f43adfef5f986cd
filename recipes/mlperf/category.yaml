# For a recipe that depends on which of a task's workloads is meant.
parameters:
  category:
    choices: [datacenter, edge]
    default: null
    help: By default datacenter; in SingleStream, edge if the task has that.
