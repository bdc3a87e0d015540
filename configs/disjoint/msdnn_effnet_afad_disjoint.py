_base_ = ["../msdnn_effnet_afad.py"]

data = dict(protocol="disjoint")
