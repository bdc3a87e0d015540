_base_ = ["../msdnn_effnet_morph2.py"]

model = dict(stages="last")
