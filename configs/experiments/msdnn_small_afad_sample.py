# The same on a sample of AFAD with its own train.csv, val.csv and test.csv in $MSDNN_DATA/afad.
_base_ = ["msdnn_small_utkface.py"]

afad = dict(type="AgeCSV", folder="afad", cropped=True)
train_dataloader = dict(dataset=afad)
val_dataloader = dict(dataset=afad)
test_dataloader = dict(dataset=afad)
train_cfg = dict(max_epochs=3)
