_base_ = ["../msdnn_mobilenetv3_cacd.py"]

model = dict(stages="last")
