# The method's claim on a frozen transformer: several of SigLIP's twelve blocks against the last.
seeds: [0, 1, 2]
runs:
  - {config: msdnn_frozen_csv, name: last_block, options: [model.stages=last]}
  - {config: msdnn_frozen_csv, name: blocks_10_12}
  - {config: msdnn_frozen_csv, name: blocks_3_6_9_12, options: ["model.backbone.out_indices=(2,5,8,11)"]}
