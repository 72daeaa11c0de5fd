# QLoRA with Axolotl. advisor reads this with --train-config.
base_model: ./llama-7b
adapter: qlora
load_in_4bit: true
lora_r: 16
lora_target_linear: true

datasets:
  - path: tatsu-lab/alpaca
    type: alpaca
    split: train[:20000]
sequence_len: 512
pad_to_sequence_len: true

micro_batch_size: 4
gradient_accumulation_steps: 4
num_epochs: 2
optimizer: paged_adamw_8bit
learning_rate: 2e-4
bf16: auto
gradient_checkpointing: true
