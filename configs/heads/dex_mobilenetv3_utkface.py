_base_ = ["../msdnn_mobilenetv3_utkface.py"]

model = dict(head=dict(type="DEXHead"))
