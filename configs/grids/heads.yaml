# Every head against MSDNN's, on the same frozen SigLIP features, over five folds of one table.
# To keep the set's test list out of them, add --cfg-options data.table=train.csv.
folds: 5
runs:
  - {config: msdnn_frozen_utkface, name: msdnn, options: [model.head.type=AgeRegressionHead]}
  - {config: msdnn_frozen_utkface, name: distribution}
  - {config: msdnn_frozen_utkface, name: softmax, options: [model.head.type=SoftmaxHead]}
  - {config: msdnn_frozen_utkface, name: dex, options: [model.head.type=DEXHead]}
  - {config: msdnn_frozen_utkface, name: orcnn, options: [model.head.type=ORCNNHead]}
  - {config: msdnn_frozen_utkface, name: coral, options: [model.head.type=CORALHead]}
  - {config: msdnn_frozen_utkface, name: corn, options: [model.head.type=CORNHead]}
  - {config: msdnn_frozen_utkface, name: mean_variance, options: [model.head.type=MeanVarianceHead]}
  - {config: msdnn_frozen_utkface, name: dldlv2, options: [model.head.type=DLDLv2Head]}
  - {config: msdnn_frozen_utkface, name: sord, options: [model.head.type=SORDHead]}
