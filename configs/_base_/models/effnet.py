_base_ = ["msdnn.py"]

model = dict(
    backbone=dict(type="TimmStages", model_name="efficientnet_el.ra_in1k", pretrained=True)
)
