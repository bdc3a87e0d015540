# The comparisons in docs/results.md.
seeds: [0, 1, 2]
runs:
  - config: msdnn_small_utkface
    name: msdnn
    tests:
      own: []
      afad: [test_dataloader.dataset.type=AgeCSV, data.folder=afad, data.cropped=True]
      fgnet: [test_dataloader.dataset.type=FGNET]
  - config: msdnn_small_afad_sample
    name: afad_msdnn
    tests:
      own: []
      utkface: [test_dataloader.dataset.type=UTKFace, test_dataloader.dataset.folder=utkface]
      fgnet: [test_dataloader.dataset.type=FGNET, test_dataloader.dataset.folder=fgnet, test_dataloader.dataset.cropped=False]
  - {config: msdnn_small_afad_sample, name: afad_last_stage, options: [model.stages=last]}
  - {config: msdnn_small_utkface, name: last_stage, options: [model.stages=last]}
  - {config: msdnn_small_utkface, name: l1_loss, options: [model.head.loss.sigma=0]}
  - {config: msdnn_small_utkface, name: l2_loss, options: [model.head.loss.sigma=1e6]}
  - {config: msdnn_small_utkface, name: stage_norm, seeds: [0, 1], options: [model.neck.norm=True]}
  - config: msdnn_small_utkface
    name: attention
    seeds: [0, 1]
    options: [model.neck.type=StageAttentionNeck]
  - config: msdnn_small_utkface
    name: distribution_head
    seeds: [0, 1]
    options: [model.head._delete_=True, model.head.type=AgeDistributionHead]
