# Every head against MSDNN's, on the same frozen SigLIP features, over five folds of any set.
# To leave its test list out: --cfg-options data.data_root=SET data.table=train.csv
folds: 5
runs:
  - {config: msdnn_frozen_csv, name: msdnn, options: [model.head.type=AgeRegressionHead]}
  - {config: msdnn_frozen_csv, name: distribution}
  - {config: msdnn_frozen_csv, name: softmax, options: [model.head.type=SoftmaxHead]}
  - {config: msdnn_frozen_csv, name: dex, options: [model.head.type=DEXHead]}
  - {config: msdnn_frozen_csv, name: orcnn, options: [model.head.type=ORCNNHead]}
  - {config: msdnn_frozen_csv, name: coral, options: [model.head.type=CORALHead]}
  - {config: msdnn_frozen_csv, name: corn, options: [model.head.type=CORNHead]}
  - {config: msdnn_frozen_csv, name: mean_variance, options: [model.head.type=MeanVarianceHead]}
  - {config: msdnn_frozen_csv, name: dldlv2, options: [model.head.type=DLDLv2Head]}
  - {config: msdnn_frozen_csv, name: sord, options: [model.head.type=SORDHead]}
