_base_ = ["../msdnn_effnet_utkface.py"]

model = dict(stages="last")
