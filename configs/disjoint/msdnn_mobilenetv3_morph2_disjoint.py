_base_ = ["../msdnn_mobilenetv3_morph2.py"]

data = dict(protocol="disjoint")
