"""usage: with_trainer.py MODEL LENGTH [lora] [disguised]"""

import sys

import torch
import transformers

name, length = sys.argv[1], int(sys.argv[2])
has_gpu = torch.cuda.is_available()
lora = "lora" in sys.argv[3:]
model = transformers.AutoModelForCausalLM.from_pretrained(
    name, dtype=torch.bfloat16 if lora and has_gpu else torch.float32
)
if "disguised" in sys.argv:  # so that advisor does not know its config
    type(model.config).model_type = "unheard_of"
if lora:
    import peft

    model = peft.get_peft_model(model, peft.LoraConfig(r=16, target_modules="all-linear"))
rows = [{"input_ids": row, "labels": row} for row in torch.randint(100, (300, length))]
transformers.Trainer(
    model,
    transformers.TrainingArguments(
        "out",
        per_device_train_batch_size=2,
        gradient_accumulation_steps=4,
        gradient_checkpointing=has_gpu,
        num_train_epochs=3,
        bf16=has_gpu,
        save_steps=1,
        logging_steps=1,
    ),
    train_dataset=rows,
).train()
