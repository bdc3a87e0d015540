# Fine-tune on your own photos. The model and its crop size come from the file.
_base_ = ["msdnn_fast_csv.py"]

# Or one of your checkpoints, work folders or exported models.
finetune_from = "shipped"
data = dict(_delete_=True)
optim_wrapper = dict(optimizer=dict(lr=1.5e-4))
train_cfg = dict(epochs_at_10k=4)
