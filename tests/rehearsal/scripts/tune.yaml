# torchtune's LoRA recipe, on the small Llama of make_inputs.py.
output_dir: out
model:
  _component_: torchtune.models.llama3.lora_llama3
  vocab_size: 2048
  num_layers: 4
  num_heads: 4
  num_kv_heads: 2
  embed_dim: 256
  intermediate_dim: 704
  max_seq_len: 1024
  lora_attn_modules: [q_proj, v_proj]
  apply_lora_to_mlp: false
  lora_rank: 8
  lora_alpha: 16
tokenizer:
  _component_: torchtune.models.llama2.llama2_tokenizer
  path: llama/pieces.model
  max_seq_len: 128
checkpointer:
  _component_: torchtune.training.FullModelHFCheckpointer
  checkpoint_dir: llama
  checkpoint_files: [model.safetensors]
  output_dir: ${output_dir}
  model_type: LLAMA3
dataset:
  _component_: torchtune.datasets.text_completion_dataset
  source: json
  data_files: rows/train.jsonl
optimizer:
  _component_: torch.optim.AdamW
  lr: 3e-4
lr_scheduler:
  _component_: torchtune.training.lr_schedulers.get_cosine_schedule_with_warmup
  num_warmup_steps: 10
loss:
  _component_: torchtune.modules.loss.CEWithChunkedOutputLoss
metric_logger:
  _component_: torchtune.training.metric_logging.DiskLogger
  log_dir: ${output_dir}/logs
resume_from_checkpoint: false
seed: 0
shuffle: true
batch_size: 4
epochs: 2
max_steps_per_epoch: null
gradient_accumulation_steps: 8
compile: false
device: cuda
dtype: bf16
enable_activation_checkpointing: true
