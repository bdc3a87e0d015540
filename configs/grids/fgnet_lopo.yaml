# FG-NET's usual protocol: leave one person out, for each of its 82.
folds: people
runs:
  - {config: msdnn_frozen_fgnet}
