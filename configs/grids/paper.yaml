# The paper's three tables and its figure: each set, the ablation on MORPH2, and across sets.
seeds: [0, 1, 2]
runs:
  - config: msdnn_effnet_morph2
    tests: &every_set
      morph2: [test_dataloader.dataset.type=MORPH2]
      cacd: [test_dataloader.dataset.type=CACD]
      afad: [test_dataloader.dataset.type=AFAD]
  - {config: msdnn_effnet_cacd, tests: *every_set}
  - {config: msdnn_effnet_afad, tests: *every_set}
  - {config: last_effnet_morph2}
  - {config: msdnn_mobilenetv3_morph2}
  - {config: last_mobilenetv3_morph2}
