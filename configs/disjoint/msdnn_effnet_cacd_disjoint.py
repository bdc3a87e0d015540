_base_ = ["../msdnn_effnet_cacd.py"]

data = dict(protocol="disjoint")
