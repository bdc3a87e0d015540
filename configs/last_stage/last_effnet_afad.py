_base_ = ["../msdnn_effnet_afad.py"]

model = dict(stages="last")
