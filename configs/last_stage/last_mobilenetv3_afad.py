_base_ = ["../msdnn_mobilenetv3_afad.py"]

model = dict(stages="last")
