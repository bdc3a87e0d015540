# The default model: the four sets' model, trained on and taught by the large one.
_base_ = ["msdnn_four_sets.py"]

finetune_from = "work_dirs/msdnn_four_sets"
# All of WIKI, drawn about as often as its half was.
data = dict(sources=dict(wiki=dict(most_training_images=None, weight=0.6)))
# More weight would spare more children, but about 2% of AFAD's adults already pass for minors.
model = dict(head=dict(weight_of_minors=2))
custom_hooks = [
    dict(
        type="SavedTeacherHook",
        teacher="work_dirs/msdnn_large",
        share=0.8,
        wrong_labels=dict(wiki=0.1),
        # As many as two slow cores can see in an hour.
        faces_seen=dict(utkface=0.3, aaf=0.32, wiki=0.12, afad=0.3),
    )
]
train_cfg = dict(max_epochs=5)
optim_wrapper = dict(optimizer=dict(lr=4e-4))
