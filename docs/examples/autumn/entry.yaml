summary: An in-house round.
tags: [mlperf_round]
round_name: autumn
seeds: {qsl: 11, sample_index: 22, schedule: 33}
benchmarks: {support: support-qa}
