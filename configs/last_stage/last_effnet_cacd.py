_base_ = ["../msdnn_effnet_cacd.py"]

model = dict(stages="last")
