# The paper's main table again, with nobody on both sides of a split.
seeds: [0, 1, 2]
runs:
  - {config: msdnn_effnet_morph2_disjoint}
  - {config: msdnn_effnet_cacd_disjoint}
  - {config: msdnn_effnet_afad_disjoint}
