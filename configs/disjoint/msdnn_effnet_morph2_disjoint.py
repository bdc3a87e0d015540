_base_ = ["../msdnn_effnet_morph2.py"]

data = dict(protocol="disjoint")
