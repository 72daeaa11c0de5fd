"""Datasheet figures that the reference table lacks. Model-labelled, and marked unverified.

Tensor rates are dense. NVIDIA's RTX PRO sheets do not say whether theirs count sparsity; they are
halved, as that gives the rate an SM and clock of the Ada cards before them.
"""

from common.tables import Record, Row

COLUMNS = (
    *("gpu_id", "architecture", "memory_gb", "mem_bandwidth_gbs", "fp32_tflops", "tf32_tflops"),
    *("fp16_tensor_tflops", "sm_count", "pcie_gen", "nvlink_gbs", "jpeg_decoders"),
)
SHEETS = (
    ("m60", "Maxwell", 7.5, 160, 4.8, "", "", 16, 3, 0, 0),  # one of the board's two
    ("p4", "Pascal", 7.4, 192, 5.5, "", "", 20, 3, 0, 0),
    ("h100-nvl", "Hopper", 93.5, 3900, 60, 417, 835, 132, 5, 600, 7),
    ("b300", "Blackwell", 268, 8000, 75, 1125, 2250, 148, 5, 1800, 7),
    ("gb200", "Blackwell", 184, 8000, 80, 1250, 2500, 152, 5, 1800, 7),
    ("gb300", "Blackwell", 277, 8000, 80, 1250, 2500, 152, 5, 1800, 7),
    ("rtx-pro-4500", "Blackwell-RTX", 31.8, 800, 51, 101, 203, 82, 5, 0, 0),
    ("rtx-pro-6000", "Blackwell-RTX", 95, 1597, 120, 240, 480, 188, 5, 0, 0),
    ("rtx5090", "Blackwell-RTX", 31.8, 1792, 104.8, 104.8, 209.5, 170, 5, 0, 0),
    ("l40", "Ada", 48, 864, 90.5, 90.5, 181, 142, 4, 0, 4),
    ("mi300x", "CDNA3", 192, 5300, 163.4, 653.7, 1300, 304, 5, 896, 0),  # SMs are its compute units
    ("mi325x", "CDNA3", 256, 6000, 163.4, 653.7, 1300, 304, 5, 896, 0),
)
BUILT_LIKE = {"Maxwell": "kepler", "Blackwell-RTX": "ada", "CDNA3": "hopper"}

WATTS_AND_L2_MIB = {
    gpu: figures
    for gpus, figures in {
        "k80": (150, 1.5),
        "m60": (150, 2),
        "p4": (75, 2),
        "p100-pcie-16gb": (250, 4),
        "p100-sxm2-16gb": (300, 4),
        "v100-pcie-16gb v100-pcie-32gb": (250, 6),
        "v100-sxm2-16gb v100-sxm2-32gb": (300, 6),
        "t4 t4g": (70, 4),
        "a10": (150, 6),
        "a10g a40 rtx-a6000": (300, 6),
        "l4": (72, 48),
        "l40s": (350, 96),
        "a100-pcie-40gb": (250, 40),
        "a100-pcie-80gb": (300, 40),
        "a100-sxm4-40gb a100-sxm4-80gb": (400, 40),
        "h100-pcie-80gb": (350, 50),
        "h100-nvl": (400, 50),
        "h100-sxm5-80gb h200-sxm-141gb gh200-96gb": (700, 50),
        "b200-sxm-180gb": (1000, 126),
        "b300": (1100, 126),
        "gb200": (1200, 126),
        "gb300": (1400, 126),
        "rtx2080ti": (250, 5.5),
        "rtx3090": (350, 6),
        "rtx4090": (450, 72),
        "quadro-rtx6000 quadro-rtx8000": (260, 6),
        "rtx-a4000": (140, 4),
        "rtx-a5000": (230, 6),
        "rtx6000-ada l40": (300, 96),
        "rtx5090": (575, 96),
        "mi300x": (750, 32),
        "mi325x": (1000, 32),
        "rtx-pro-4500": (165, 64),
        "rtx-pro-6000": (600, 128),
    }.items()
    for gpu in gpus.split()
}

# Frames of 1080p a second on one video decoder, by its generation, after NVIDIA's NVDEC application
# note. The A100 and Hopper have Turing's, so neither decodes AV1. Volta's is taken to be Pascal's.
VIDEO_FPS = {
    "pascal": {"h264": 694, "hevc": 810, "vp9": 846},
    "turing": {"h264": 771, "hevc": 1316, "vp9": 932},
    "ampere": {"h264": 748, "hevc": 1415, "vp9": 1075, "av1": 790},
    "ada": {"h264": 903, "hevc": 1641, "vp9": 1290, "av1": 1018},
    "blackwell": {"h264": 2172, "hevc": 1872, "vp9": 1445, "av1": 1119},
}
# The video clocks of those figures, with which a decoder's rate goes. Data-centre cards run slower.
VIDEO_GHZ = {"pascal": 1.544, "turing": 1.86, "ampere": 1.665, "ada": 2.16, "blackwell": 2.362}
VIDEO_SHARE_OF_BOOST_CLOCK = 0.9  # assumed, since no datasheet gives a card's video clock
# By the start of a GPU's name; the first that matches counts. The rest decode on the host.
VIDEO_DECODERS = {
    "p4 p100 v100": (1, "pascal"),
    "t4": (2, "turing"),
    "rtx2080ti quadro-rtx": (1, "turing"),
    "a100": (5, "turing"),
    "h100 h200 gh200": (7, "turing"),
    "a10 a40 rtx-a5000 rtx-a6000": (2, "ampere"),
    "rtx3090 rtx-a4000": (1, "ampere"),
    "l40 rtx6000-ada": (3, "ada"),
    "l4": (4, "ada"),
    "rtx4090": (1, "ada"),
    "b200 b300 gb200 gb300": (7, "blackwell"),
    "rtx-pro-4500 rtx5090": (2, "blackwell"),
    "rtx-pro-6000": (4, "blackwell"),
}


def video_decoders(gpu_id: str, clock_ghz: float) -> Record:
    for names, (count, generation) in VIDEO_DECODERS.items():
        if gpu_id.startswith(tuple(names.split())):
            share = min(VIDEO_SHARE_OF_BOOST_CLOCK * clock_ghz / VIDEO_GHZ[generation], 1)
            fps = {codec: round(share * rate) for codec, rate in VIDEO_FPS[generation].items()}
            return {"video_decoders": count, "video_decoder_fps": fps}
    return {}


def more_gpus() -> list[Row]:
    unverified = " ".join(COLUMNS[2:])
    return [
        {**dict(zip(COLUMNS, map(str, sheet), strict=True)), "unverified_fields": unverified}
        for sheet in SHEETS
    ]
