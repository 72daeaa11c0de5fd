{"config-adds-layers",
 "adds layers that cannot be costed from a config. Give --model FILE.py:FUNC, with a function "
 "that builds the model"},
{"width-does-not-divide", "a width of {width} does not divide into {heads} attention heads"},
{"smaller-than-patch",
 "an image of {size} pixels is smaller than its patch of {patch_side}. Give a larger "
 "--input-size"},
{"with-masked-word-head", ", with its masked-word head"},
{"too-many-tokens", "{size} tokens are more than the model has positions for."},
{"no-model-file", "--model: there is no file '{path}'. {routes}"},
{"no-model-function",
 "--model: '{name}' names no function. Write it like FILE.py:FUNC, where FUNC() returns a "
 "torch.nn.Module."},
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
{"node-misfit",
 "the {type} node that makes '{output}' has inputs or attributes that do not fit it{guess:?, "
 "perhaps since the shape of {guess} is not known}"},
{"quantized-config",
 "the config's quantization is not read: weights count in full. For adapters over a quantized "
 "base, give --lora with --quantize."},
{"unreadable-model",
 "--model: '{name}' is no model that we can read, nor a folder with a config.json. {routes}"},
{"model-routes",
 "Give a shipped name, a Hugging Face ORG/NAME or config.json, FILE.onnx, timm:NAME or "
 "FILE.py:FUNC."},
{"no-model-type",
 "it has no 'model_type', so it is no Hugging Face config. Give the model's config.json, or "
 "--model FILE.py:FUNC"},
{"untraced-model-type",
 "this '{type}' model is of no family that is built in, so it is traced through transformers, "
 "and that failed. {cause} Or give --model FILE.py:FUNC, with a function that builds the model"},
{"adapter-config",
 "it describes an adapter, and no whole model. Give its base model{base:?, --model {base},} with"
 " --lora RANK"},
{"hub-lacks-config",
 "the hub has no config.json for {repo}. Check the name; for a GGUF or another conversion, give "
 "the model that it was made from."},
{"model-not-on-hub", "--model: '{name}' is no folder here, and {cause}"},
{"no-model-folder",
 "--model: the folder '{folder}' exists, but '{name}' does not, nor could a model of that name "
 "be had from the Hugging Face hub. Check the path. {routes}"},
{"too-many-layers", "it lists over {most} layers"},
{"too-few-layer-types",
 "it has {types} entries for {layers} layers. Give one for each layer, or leave it out"},
{"bad-active-experts",
 "num_experts_per_tok must be given, and be between 1 and the {experts} experts"},
{"heads-do-not-group",
 "{heads} attention heads do not divide among {key_value_heads} key-value heads. Set "
 "num_key_value_heads, which takes the family's default where it is absent"},
{"too-many-parameters",
 "its sizes make {parameters:.2g} parameters, which is past any model. Check them"},
{"tower-makes-no-tokens",
 "an image of {side} pixels is smaller than the {least} that make one token. Check image_size "
 "and patch_size"},
{"images-exceed-sequence",
 "a sample's images take {tokens} tokens, and its whole sequence has {size}. Give a larger "
 "--input-size, or fewer --images."},
{"one-image-assumed",
 "each sample is taken to hold one image of {side} pixels a side, which fills {tokens} of its "
 "tokens. Give --images N for another number, or 0 for text alone."},
{"no-images-assumed",
 "the samples are taken to hold no images, so the image encoder is in memory and never runs. "
 "Give --images N if they hold some."},
{"images-without-tower",
 "--images: '{name}' has no image encoder that can be costed. Leave the flag out, or give "
 "--model FILE.py:FUNC with an example batch that holds the images."},
