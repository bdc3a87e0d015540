_base_ = ["../msdnn_mobilenetv3_utkface.py"]

model = dict(stages="last")
