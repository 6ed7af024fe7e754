"""What Paddle 3 offers for each name of fluid 1.8 that this package lacks.

Names are spelled from `fluid`, as in "layers.nce". An entry also covers the names inside it.
"""

_F = "paddle.nn.functional"
_PADDED = "on a padded batch (layers.sequence_pad, and then layers.sequence_unpad)"
_LOADER = "fluid.io.DataLoader.from_generator, or paddle.io.DataLoader"
_FLEET = "paddle.distributed.fleet"

# For each fluid module, the Paddle modules in which some of its names are unchanged.
_MOVED = {
    "": {
        "paddle": "get_flags is_compiled_with_cuda set_flags",
        "paddle.distributed": "InMemoryDataset QueueDataset",
        "paddle.static": """BuildStrategy CompiledProgram WeightNormParamAttr append_backward
            cpu_places cuda_places device_guard gradients name_scope""",
        "paddle.utils": "require_version",
    },
    "layers": {
        "paddle": """abs acos addmm allclose arange argmin asin atan bmm clip cos crop cross diag
            diag_embed dist dot erf expand_as eye flatten flip full full_like greater_than
            index_sample index_select isfinite kron less_equal linspace load log1p logical_xor
            logsumexp meshgrid multiplex nonzero not_equal ones ones_like randint randn randperm
            rank reciprocal roll round rsqrt scatter_nd scatter_nd_add shard_index sign sin split
            sqrt square stanh strided_slice t trace tril triu unique unstack zeros_like""",
        "paddle.distribution": "Categorical Normal Uniform",
        "paddle.nn": "BeamSearchDecoder GRUCell LSTMCell dynamic_decode",
        _F: """affine_grid dice_loss elu gather_tree gelu interpolate leaky_relu log_loss
            log_softmax maxout mish mse_loss npair_loss pad pixel_shuffle relu relu6 selu
            sequence_mask sigmoid_focal_loss softplus softshrink softsign square_error_cost swish
            temporal_shift thresholded_relu unfold""",
        "paddle.static": "auc create_global_var",
        "paddle.static.nn": """bilinear_tensor_product cond conv2d_transpose conv3d
            conv3d_transpose group_norm instance_norm nce prelu row_conv spectral_norm
            switch_case""",
        "paddle.tensor": "array_length",
        "paddle.vision.ops": """box_coder distribute_fpn_proposals generate_proposals matrix_nms
            prior_box psroi_pool roi_align roi_pool yolo_box""",
    },
    "metrics": {"paddle.metric": "Accuracy Auc Precision Recall"},
    "optimizer": {"paddle.static": "ExponentialMovingAverage"},
    "param_attr": {"paddle.static": "WeightNormParamAttr"},
}

# For each fluid module, the names that changed, and what to use for them.
_CHANGED = {
    "": {
        "DataFeedDesc DatasetFactory dataset data_generator": "paddle.distributed.InMemoryDataset",
        "DistributeTranspiler DistributeTranspilerConfig HashName RoundRobin transpiler": _FLEET,
        "DistMultiTrainer MultiTrainer PipelineTrainer TrainerDesc incubate": _FLEET,
        "ExecutionStrategy ParallelExecutor": "fluid.Executor, or paddle.DataParallel",
        "CUDAPinnedPlace cuda_pinned_places": "paddle.CUDAPinnedPlace",
        "LoDTensorArray": "layers.create_array",
        "ComplexVariable VarBase": "paddle.Tensor",
        "average": "numpy.average",
        "contrib": "paddle.amp, paddle.quantization or paddle.incubate",
        "contrib.decoder": "layers.While with layers.beam_search, or paddle_beam.generate",
        "create_random_int_lodtensor": "fluid.create_lod_tensor on numpy.random.randint",
        "disable_dygraph disable_imperative": "paddle.enable_static",
        "dygraph enable_dygraph enable_imperative": "paddle.disable_static, with paddle.nn",
        "dygraph.to_variable": "paddle.to_tensor",
        "evaluator metrics": f"paddle.metric, or {_F}.loss.edit_distance",
        "evaluator.EditDistance metrics.EditDistance": "paddle.nn.functional.loss.edit_distance",
        "in_dygraph_mode": "paddle.in_dynamic_mode",
        "install_check": "paddle.utils.run_check",
        "layer_helper": "layers.create_parameter, with Paddle's operators",
        "learning_rate_decay": "layers.learning_rate_scheduler",
        "load_dygraph": "paddle.load",
        "load_op_library": "paddle.utils.cpp_extension.load",
        "memory_optimize release_memory": "nothing: Paddle now frees memory by itself",
        "nets": "the layers that it combined, or paddle.nn.Sequential",
        "nets.glu": f"{_F}.glu",
        "nets.scaled_dot_product_attention": f"{_F}.scaled_dot_product_attention",
        "profiler": "paddle.profiler.Profiler",
        "save_dygraph": "paddle.save",
    },
    "clip": {"ErrorClipByValue": "fluid.clip.GradientClipByValue, on the parameters"},
    "io": {"PyReader DataLoader.from_dataset default_collate_fn": _LOADER},
    "reader": {"PyReader DataLoader.from_dataset default_collate_fn": _LOADER},
    "optimizer": {
        "DGCMomentumOptimizer PipelineOptimizer RecomputeOptimizer": _FLEET,
        "Dpsgd DpsgdOptimizer": "fluid.optimizer.SGD, with noise added before apply_gradients",
        "Ftrl FtrlOptimizer": "fluid.optimizer.Adagrad with fluid.regularizer.L1Decay",
        "LambOptimizer": "paddle.optimizer.Lamb",
        "LarsMomentum LarsMomentumOptimizer": "paddle.incubate.optimizer.LarsMomentumOptimizer",
        "LookaheadOptimizer": "paddle.incubate.LookAhead",
        "ModelAverage": "paddle.incubate.ModelAverage",
    },
    "layers": {
        "BasicDecoder DecodeHelper Decoder GreedyEmbeddingHelper": "paddle_beam.generate",
        "SampleEmbeddingHelper": "paddle.multinomial in a layers.While",
        "IfElse": "paddle.where, or paddle.static.nn.cond",
        "MultivariateNormalDiag": "paddle.distribution.MultivariateNormal",
        "RNNCell": "paddle.nn.RNNCellBase",
        "TrainingHelper rnn": "paddle.nn.RNN",
        "adaptive_pool2d": f"{_F}.adaptive_avg_pool2d or {_F}.adaptive_max_pool2d",
        "adaptive_pool3d": f"{_F}.adaptive_avg_pool3d or {_F}.adaptive_max_pool3d",
        "add_position_encoding": "layers.embedding on a table of sines and cosines",
        "addcmul affine_channel": "paddle.multiply and paddle.add",
        "bpr_loss logsigmoid rank_loss": f"{_F}.log_sigmoid",
        "brelu clamp": "paddle.clip",
        "center_loss": f"{_F}.mse_loss against an embedding of the labels",
        "chunk_eval": "paddlenlp.metrics.ChunkEvaluator",
        "clip_by_norm": "paddle.renorm, or fluid.clip.GradientClipByNorm for gradients",
        "cos_sim": f"{_F}.cosine_similarity",
        "create_py_reader_by_data double_buffer py_reader read_file": _LOADER,
        "crf_decoding": "paddle.text.viterbi_decode",
        "crop_tensor": "paddle.crop",
        "ctc_greedy_decoder": "paddle.argmax and paddle.unique_consecutive",
        "data_norm inplace_abn": "layers.batch_norm",
        "deformable_conv": "paddle.vision.ops.deform_conv2d",
        "deformable_roi_pooling prroi_pool": "paddle.vision.ops.roi_align",
        "dynamic_lstmp": "paddle.nn.LSTM with proj_size",
        "edit_distance": f"{_F}.loss.edit_distance",
        "elementwise_equal": "paddle.equal",
        "elementwise_floordiv": "paddle.floor_divide",
        "elementwise_max": "paddle.maximum",
        "elementwise_min": "paddle.minimum",
        "elementwise_mod": "paddle.mod",
        "elementwise_pow": "paddle.pow",
        "elementwise_sub": "paddle.subtract",
        "filter_by_instag": "paddle.isin and paddle.gather",
        "fsp_matrix mul": "paddle.matmul",
        "gaussian_random gaussian_random_batch_size_like": "paddle.normal",
        "get_tensor_from_selected_rows merge_selected_rows": "nothing: gradients here are dense",
        "grid_sampler roi_perspective_transform": f"{_F}.grid_sample",
        "hard_shrink": f"{_F}.hardshrink",
        "hard_sigmoid": f"{_F}.hardsigmoid",
        "hard_swish": f"{_F}.hardswish",
        "has_inf": "paddle.isinf and paddle.any",
        "has_nan": "paddle.isnan and paddle.any",
        "hsigmoid": "paddle.nn.HSigmoidLoss",
        "huber_loss smooth_l1": f"{_F}.smooth_l1_loss",
        "image_resize image_resize_short": f"{_F}.interpolate",
        "resize_bilinear resize_nearest resize_trilinear": f"{_F}.interpolate",
        "kldiv_loss": f"{_F}.kl_div",
        "l2_normalize": f"{_F}.normalize",
        "linear_chain_crf": "paddlenlp.layers.LinearChainCrf",
        "locality_aware_nms multiclass_nms": "paddle.vision.ops.nms",
        "lrn": f"{_F}.local_response_norm",
        "lstm": "paddle.nn.LSTM",
        "lstm_unit": "paddle.nn.LSTMCell",
        "margin_rank_loss": f"{_F}.margin_ranking_loss",
        "mean_iou": "paddle.bincount on the pairs of prediction and label",
        "pad2d pad_constant_like": f"{_F}.pad",
        "pool3d": f"{_F}.avg_pool3d or {_F}.max_pool3d",
        "random_crop": "paddle.vision.transforms.RandomCrop",
        "reduce_any": "paddle.any",
        "reduce_max": "paddle.max",
        "reduce_mean": "paddle.mean",
        "reduce_min": "paddle.min",
        "reduce_prod": "paddle.prod",
        "reorder_lod_tensor_by_rank": "DynamicRNN.static_input, which reorders",
        "sampled_softmax_with_cross_entropy": "layers.softmax_with_cross_entropy",
        "sampling_id": "paddle.multinomial",
        "sequence_concat": f"paddle.concat {_PADDED}",
        "sequence_conv": f"paddle.nn.Conv1D {_PADDED}",
        "sequence_enumerate": f"paddle.unfold {_PADDED}",
        "sequence_reverse sequence_slice": f"paddle.take_along_axis {_PADDED}",
        "sequence_scatter": f"paddle.put_along_axis {_PADDED}",
        "shuffle_channel": f"{_F}.channel_shuffle",
        "size": "paddle.numel",
        "soft_relu": f"{_F}.softplus",
        "space_to_depth": f"{_F}.pixel_unshuffle",
        "sum sums": "paddle.add_n",
        "tanh_shrink": f"{_F}.tanhshrink",
        "teacher_student_sigmoid_loss": f"{_F}.binary_cross_entropy_with_logits",
        "tensor_array_to_tensor": "paddle.concat or paddle.stack, on the array",
        "uniform_random": "paddle.uniform",
        "unique_with_counts": "paddle.unique with return_counts",
        "warpctc": f"{_F}.ctc_loss",
        "where": "paddle.nonzero",
        "yolov3_loss": "paddle.vision.ops.yolo_loss",
        "continuous_value_model hash similarity_focus": "layers.py_func: Paddle has dropped it",
        """anchor_generator bipartite_match box_clip box_decoder_and_assign collect_fpn_proposals
        density_prior_box detection_output generate_mask_labels generate_proposal_labels
        iou_similarity multi_box_head polygon_box_transform retinanet_detection_output
        retinanet_target_assign rpn_target_assign ssd_loss target_assign
        """: "the PaddleDetection package, or paddle.vision.ops",
    },
}

REPLACEMENTS = {
    f"{module}.{name}".lstrip("."): f"{home}.{name}"
    for module, homes in _MOVED.items()
    for home, names in homes.items()
    for name in names.split()
} | {
    f"{module}.{name}".lstrip("."): replacement
    for module, changes in _CHANGED.items()
    for names, replacement in changes.items()
    for name in names.split()
}
