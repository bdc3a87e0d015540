custom_imports = dict(imports=["msdnn_mm.plugin"])
default_scope = "mmpretrain"
runner_type = "AgeRunner"

device = "auto"
precision = "auto"
# "auto" replays each step as CUDA graphs. It is off because it is unmeasured on a GPU.
cuda_graphs = False
compile_mode = None
randomness = dict(seed=0)

default_hooks = dict(
    runtime_info=dict(type="LossWindowHook"),
    logger=dict(type="LoggerHook", interval=100),
    epoch_seed=dict(type="EpochSeedHook"),
    # So that every rank validates the model that gets saved.
    sync_buffers=dict(type="SyncBuffersHook"),
    recording=dict(type="RecordingHook"),
    checkpoint=dict(type="AgeCheckpointHook", save_best="age/mae", rule="less"),
    visualization=dict(type="AgeVisualizationHook"),
)
custom_hooks = []
# Each logged loss is already the mean of the steps since the last.
log_processor = dict(custom_cfg=[dict(data_src="loss", method_name="current")])
env_cfg = dict(cudnn_benchmark=True, dist_cfg=dict(backend="nccl"))
visualizer = dict(type="UniversalVisualizer", vis_backends=[dict(type="LocalVisBackend")])

val_cfg = dict()
test_cfg = dict()
val_evaluator = [
    dict(type="MAE"),
    dict(type="CumulativeScore", thresholds=5),
    dict(type="RangeAccuracy"),
]
test_evaluator = [
    dict(type="MAE"),
    dict(type="CumulativeScore", thresholds=5),
    dict(type="RangeAccuracy"),
]

tta_model = dict(type="FlipAverageTTA")
tta_pipeline = []
