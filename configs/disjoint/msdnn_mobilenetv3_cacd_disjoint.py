_base_ = ["../msdnn_mobilenetv3_cacd.py"]

data = dict(protocol="disjoint")
