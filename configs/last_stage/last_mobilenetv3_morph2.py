_base_ = ["../msdnn_mobilenetv3_morph2.py"]

model = dict(stages="last")
