_base_ = ["stock_mobilenetv3.py"]

model = dict(
    backbone=dict(_delete_=True, type="TimmStages", model_name="efficientnet_el.ra_in1k"),
    head=dict(in_channels=536),
)
