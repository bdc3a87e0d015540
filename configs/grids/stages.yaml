# The method's claim on the paper's MobileNetV3: every stage against the last.
seeds: [0, 1, 2]
runs:
  - {config: msdnn_medium_utkface, name: all_stages}
  - {config: msdnn_medium_utkface, name: last_stage, options: [model.stages=last]}
