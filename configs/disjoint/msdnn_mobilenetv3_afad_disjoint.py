_base_ = ["../msdnn_mobilenetv3_afad.py"]

data = dict(protocol="disjoint")
