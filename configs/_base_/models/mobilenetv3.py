_base_ = ["msdnn.py"]

model = dict(backbone=dict(type="MobileNetV3Stages", width=1.25, pretrained=True))
