{"config-adds-layers",
 "adds layers that cannot be costed from a config. Give --model FILE.py:FUNC, with a function "
 "that builds the model"},
{"width-does-not-divide", "a width of {width} does not divide into {heads} attention heads"},
{"smaller-than-patch",
 "an image of {size} pixels is smaller than its patch of {patch_side}. Give a larger "
 "--input-size"},
{"with-masked-word-head", ", with its masked-word head"},
{"too-many-tokens", "{size} tokens are more than the model has positions for."},
{"sliding-window",
 "the config's sliding window is not modelled: attention counts in full, so a kernel that uses "
 "the window will be faster."},
{"quantized-config", "the config's quantization is not modelled: weights count in full."},
{"no-model-file", "--model: there is no file '{path}'. {routes}"},
{"no-model-function",
 "--model: '{name}' names no function. Write it like FILE.py:FUNC, where FUNC() returns a "
 "torch.nn.Module."},
{"unreadable-model",
 "--model: '{name}' is no model that we can read, and nothing is downloaded. {routes}"},
{"model-too-large", "the model is past what a profile can hold; check its sizes. {cause}"},
{"frozen-parameters",
 "the model has frozen parameters. Its memory allows for that, but its time is that of a full "
 "backward pass."},
{"uncostable-graph", "--model: {problem}. Give --model FILE.py:FUNC, or a --trace of the job."},
{"open-shapes",
 "--model: the shapes that reach a {type} node are not known. Export the model with fixed input "
 "sizes."},
{"uncostable-einsum", "the Einsum '{equation}' cannot be costed"},
{"uncostable-node", "the {type} node may multiply matrices, and its work cannot be costed"},
{"product-of-guessed-shapes",
 "the shapes of {guessed} are not known, so the {type} node that makes '{output}' cannot be "
 "costed"},
{"quantized-graph",
 "its weights are quantized for inference (DequantizeLinear), and cannot be trained"},
{"graph-input-without-shape", "{path}: its input has no shape. Export it with one."},
{"onnx-graph", "an ONNX graph"},
{"graph-without-weights",
 "{path}: it has no floating-point weights to train. Export it without quantization."},
{"folded-batch-norm",
 "the ONNX export seems to have folded batch normalization into the convolutions, so it is put "
 "back after each."},
{"recurrent-layer",
 "a recurrent layer is timed as one product, though its steps wait for one another: at small "
 "batches it will be slower. A trace would tell."},
{"guessed-shapes",
 "the output shapes of {types} are not known, and are taken to be those of their inputs."},
{"impossible-shape", "the tensor '{name}' has an impossible shape"},
{"input-without-shape", "the input '{name}' has no shape"},
{"uncostable-subgraph",
 "the work inside its {type} node cannot be costed. Fixed input sizes and tracing leave such "
 "nodes out"},
{"dangling-input", "a {type} node reads '{name}', which nothing makes"},
{"bad-group-or-stride", "a {type} node has a group or stride below one"},
{"untyped-node", "the node that makes '{output}' has no type"},
{"not-onnx", "it is cut off, or is no ONNX model (a Git LFS pointer, perhaps)"},
{"damaged-onnx", "{path}: {cause}. Export it again, or give --model FILE.py:FUNC."},
{"tracing-timed-out",
 "tracing the model was stopped after {time_limit_s:g} s. Raise --time-limit.{output}"},
{"bad-model-code", "--model: {output}"},
{"model-failed-on-meta",
 "the model failed on PyTorch's meta device, where tensors have shapes and no values. If it "
 "needs other inputs, return (model, example_batch); if it needs values, give FILE.onnx or "
 "--trace.{hint}{output}"},
{"traced-model", "the traced model"},
{"model-routes",
 "Give a shipped name, FILE.onnx, a Hugging Face config.json, timm:NAME or FILE.py:FUNC."},
{"unknown-model-type",
 "{type:?the model_type '{type}' is not known|it has no 'model_type', so it is no Hugging Face "
 "config}. These can be read from a config: {known}. For any other, give --model FILE.py:FUNC, "
 "with a function that builds it from its config"},
{"node-misfit",
 "the {type} node that makes '{output}' has inputs or attributes that do not fit it{guess:?, "
 "perhaps since the shape of {guess} is not known}"},
