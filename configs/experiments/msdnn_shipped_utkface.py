# The model inside the package. docs/model-card.md has the command.
_base_ = ["../msdnn_fast_utkface.py"]

# A second pass over the mirror image would double the time for each face.
model = dict(flip_average=False)
