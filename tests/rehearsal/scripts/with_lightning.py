"""usage: with_lightning.py PHOTOS DEVICES BATCH"""

import sys

import lightning
import torch
import torchmetrics
import torchvision
from torchvision.transforms import v2


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.network = torchvision.models.mobilenet_v3_small(num_classes=3)
        self.accuracy = torchmetrics.Accuracy("multiclass", num_classes=3)

    def training_step(self, batch, _index):
        scores = self.network(batch[0])
        loss = torch.nn.functional.cross_entropy(scores, batch[1])
        self.log_dict({"loss": loss, "accuracy": self.accuracy(scores, batch[1])}, prog_bar=True)
        return loss

    def validation_step(self, batch, _index):
        loss = torch.nn.functional.cross_entropy(self.network(batch[0]), batch[1])
        self.log("validation_loss", loss, sync_dist=True)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


steps = v2.Compose([v2.RandomResizedCrop(160), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
photos = torchvision.datasets.ImageFolder(sys.argv[1], steps)
train, validation = torch.utils.data.random_split(photos, [len(photos) - 4, 4])
lightning.Trainer(
    max_epochs=12,
    devices=int(sys.argv[2]),
    precision="bf16-mixed" if torch.cuda.is_available() else "32-true",
    accumulate_grad_batches=2,
    gradient_clip_val=1.0,
).fit(
    Classifier(),
    torch.utils.data.DataLoader(train, int(sys.argv[3]), shuffle=True, num_workers=1),
    torch.utils.data.DataLoader(validation, 2),
)
