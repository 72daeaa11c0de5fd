"""What a rehearsal costs, and its loader's rate beside that of the script run by itself."""

import json
import os
import subprocess
import time
from pathlib import Path
from statistics import median

from loaders.bench import ROOT, python_for

from .ratios import Pairs, print_row

SCRIPTS = ROOT / "tests/rehearsal/scripts"
LIGHTNING = f"python {SCRIPTS}/with_lightning.py photos 1"
SFT = "trl sft --model_name_or_path llama --dataset_name rows --use_peft --output_dir out"
# Each command, and what it imports.
COMMANDS = {
    "torchvision, DDP": (
        f"torchrun --standalone {SCRIPTS}/plain_ddp.py --data photos --batch-size 32",
        "torchvision",
    ),
    "Lightning, batch 32": (f"{LIGHTNING} 32", "lightning, torchvision"),
    "Lightning, batch 2": (f"{LIGHTNING} 2", "lightning, torchvision"),
    "Trainer": (f"python {SCRIPTS}/with_trainer.py llama 128", "transformers.trainer"),
    "trl sft": (SFT, "trl.trainer.sft_trainer"),
    "yolo train": ("yolo train model=yolo11n.pt data=boxes.yaml", "ultralytics.models"),
    "tune run": (f"tune run lora_finetune_single_device --config {SCRIPTS}/tune.yaml", "torchtune"),
    "Trainer, LoRA on 70B": (
        f"python {SCRIPTS}/with_trainer.py {ROOT}/examples/llama-70b 2048 lora",
        "transformers.trainer, peft",
    ),
}
# Imported as sitecustomize: the script's own DataLoader, with nothing after it, for ten seconds.
STOPWATCH = """
import os, time
from torch.utils.data import DataLoader, RandomSampler, dataloader

def timed(iterator, loader):
    if len(loader.dataset) < 100:  # a validation set
        return start(iterator, loader)
    dataloader._BaseDataLoaderIter.__init__ = start
    loader.num_workers = loader.num_workers or 2  # on a CPU, Ultralytics turns them off
    endless = RandomSampler(loader.dataset, num_samples=10**8)  # one shuffled epoch after another
    options = {key: getattr(loader, key) for key in ("batch_size", "num_workers", "collate_fn")}
    batches, began = iter(DataLoader(loader.dataset, sampler=endless, **options)), time.time()
    marks = []
    while time.time() < began + 10:
        for _ in range(loader.num_workers):
            next(batches)
        marks.append(time.time())
    marks = [mark for mark in marks if mark > began + 2]
    samples = (len(marks) - 1) * loader.num_workers * loader.batch_size
    print(" RATE", loader.num_workers, samples / (marks[-1] - marks[0]), flush=True)
    del batches
    os._exit(0)

start, dataloader._BaseDataLoaderIter.__init__ = dataloader._BaseDataLoaderIter.__init__, timed
"""
# The others' loaders have no workers.
TIMED = ("torchvision, DDP", "Lightning, batch 32", "Lightning, batch 2", "yolo train")


def _resident_bytes(pid: int) -> int:
    """Of the process and its descendants, with shared pages counted once."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        lists = [file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0
    own = sum(int(line.split()[1]) for line in rollup.splitlines() if line.startswith("Pss:"))
    return 1024 * own + sum(_resident_bytes(int(child)) for child in " ".join(lists).split())


def _rehearsal(command: str) -> list[str]:
    return [str(ROOT / "build/advisor"), "profile", "-o", "job.json", "--train-cmd", command]


def _seconds(arguments: list[str], folder: Path, env: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(arguments, cwd=folder, env=env, check=True, capture_output=True)
    return time.perf_counter() - start


def _peak_bytes(command: str, folder: Path, env: dict[str, str]) -> int:
    """In a run of its own, since walking the page tables slows the loader that is being timed."""
    arguments, peak = _rehearsal(command), 0
    with subprocess.Popen(arguments, cwd=folder, env=env, stderr=subprocess.DEVNULL) as advisor:
        while advisor.poll() is None:
            peak = max(peak, _resident_bytes(advisor.pid))
            time.sleep(0.25)
    assert advisor.returncode == 0, command
    return peak


def _own_rate(command: str, folder: Path, env: dict[str, str]) -> tuple[int, float]:
    command = command.replace("yolo11n.pt", "yolo11n.yaml")  # with no weights to fetch
    (folder / "watch").mkdir(exist_ok=True)
    (folder / "watch/sitecustomize.py").write_text(STOPWATCH)
    env = {**env, "PYTHONPATH": str(folder / "watch")}
    done = subprocess.run(command.split(), cwd=folder, env=env, capture_output=True, text=True)
    workers, rate = done.stdout.partition("RATE")[2].split()[:2]
    return int(workers), float(rate)


def run(photos: list[Path], rounds: int, work: Path) -> None:
    python, folder = Path(python_for("pytorch")), work / "rehearsal"
    env = {**os.environ, "PATH": f"{python.parent}:{os.environ['PATH']}", "YOLO_OFFLINE": "true"}
    for number, photo in enumerate(photos):
        (folder / f"photos/{number % 3}").mkdir(parents=True, exist_ok=True)
        (folder / f"photos/{number % 3}/{number}.jpg").write_bytes(photo.read_bytes())
    subprocess.run([python, SCRIPTS / "make_inputs.py", folder, folder / "photos"], check=True)

    pairs = Pairs()
    print_row("Command", "Imports", "Beyond them", "Memory")
    print_row(*["---"] * 4)
    for name, (command, modules) in COMMANDS.items():
        imports, beyond, peak = [], [], _peak_bytes(command, folder, env)
        for _ in range(rounds if name in TIMED else 1 + rounds // 4):  # a rate is the noisier
            imports.append(_seconds([str(python), "-c", f"import {modules}"], folder, env))
            beyond.append(_seconds(_rehearsal(command), folder, env) - imports[-1])
            if name in TIMED:
                workers, real = _own_rate(command, folder, env)
                runs = json.loads((folder / "job.json").read_text())["loader_probe"]["runs"]
                own = next(each for each in runs if each["workers"] == workers)
                pairs.add((name, str(workers)), own["samples_per_s"], real)
        print_row(
            name,
            f"{median(imports):.0f} s",
            f"{median(beyond):.0f} s",
            f"{peak / 1e9:.1f} GB",
        )
    print()
    pairs.print("Command", "Workers")
