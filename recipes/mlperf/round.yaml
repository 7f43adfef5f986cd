# For a recipe whose runs take a round's seeds.
parameters:
  mlperf_round:
    default: null
    help: Whose seeds to use. By default the newest round that has the task.
    entry:
      query: mlperf_round
      named_by: round_name
      newest: benchmarks:${task}
      files: false
      counts: [seeds, min_duration_s]
