"""GPU specifications, their aliases, and which card an instance really has."""

from common.tables import Record, Row, number, without_blanks

from .gpu_sheets import BUILT_LIKE, WATTS_AND_L2_MIB, video_decoders

# An alias that several GPUs share is a filter for all of them, and ambiguous as one machine's GPU.
EXTRA_ALIASES = {
    "rtx-a6000": ["a6000"],
    "rtx-a5000": ["a5000"],
    "rtx-a4000": ["a4000"],
    "quadro-rtx6000": ["rtx6000"],
    "quadro-rtx8000": ["rtx8000"],
    "rtx6000-ada": ["rtx6000-ada-generation"],
    "rtx2080ti": ["2080ti"],
    "rtx3090": ["3090"],
    "rtx4090": ["4090"],
    "h100-sxm5-80gb": ["h100-80gb-hbm3"],
    "b200-sxm-180gb": ["b200-sxm6", "b200-192gb"],
    "gh200-96gb": ["gh200-480gb"],
    "rtx-pro-6000": ["rtx-pro-6000-blackwell-server-edition", "rtx-pro-6000-server"],
    "rtx5090": ["5090"],
    "mi300x": ["amd-instinct-mi300x"],
    "mi325x": ["amd-instinct-mi325x"],
    "rtx-pro-4500": ["rtx-pro-4500-blackwell-server-edition"],
    "b300": ["b300-sxm6", "b300-sxm6-ac"],
}
SINGLE_FORM = {
    "T4": "t4",
    "T4G": "t4g",
    "A10": "a10",
    "A10G": "a10g",
    "L4": "l4",
    "L40S": "l40s",
    "A6000": "rtx-a6000",
    "RTX6000": "quadro-rtx6000",
    "P100": "p100-pcie-16gb",
    "H200": "h200-sxm-141gb",
    "GH200": "gh200-96gb",
    "B200": "b200-sxm-180gb",
}
SXM_GENERATION = {"V100": "sxm2", "A100": "sxm4", "H100": "sxm5"}

# Error correction takes a share of GDDR memory: AWS reports 22.35 of 24 GiB usable.
GDDR_WITH_ECC = ("t4", "t4g", "a10", "a10g", "a40", "l4", "l40", "l40s")
USABLE_WITH_ECC = 22.35 / 24


def _aliases(gpu_id: str) -> list[str]:
    aliases = set(EXTRA_ALIASES.get(gpu_id, []))
    if gpu_id.endswith("gb"):
        chip, *forms, memory = gpu_id.split("-")
        aliases |= {chip, f"{chip}-{memory}"}
        for form in {*forms, *(form.rstrip("0123456789") for form in forms)}:
            aliases |= {f"{chip}-{form}", f"{chip}-{form}-{memory}", f"{chip}-{memory}-{form}"}
    return sorted(aliases - {gpu_id})


def _clock_ghz(row: Row) -> float:
    """From peak FLOPS: an SM has 64, 128 or 192 fp32 lanes, each doing two operations a cycle."""
    narrow = row["architecture"] in ("Volta", "Turing") or row["gpu_id"][:4] in ("a100", "p100")
    lanes = 192 if row["architecture"] == "Kepler" else 64 if narrow else 128
    return round(float(row["fp32_tflops"]) * 1000 / (2 * lanes * float(row["sm_count"])), 3)


def gpu_record(row: Row) -> Record:
    usable = USABLE_WITH_ECC if row["gpu_id"] in GDDR_WITH_ECC else 1
    video = video_decoders(row["gpu_id"], _clock_ghz(row))
    return without_blanks(
        {
            "id": row["gpu_id"],
            "aliases": _aliases(row["gpu_id"]),
            "architecture": row["architecture"].lower(),
            "memory_gib": round(float(row["memory_gb"]) * usable, 2),
            "memory_gb_s": number(row["mem_bandwidth_gbs"]),
            "fp32_tflops": number(row["fp32_tflops"]),
            "tf32_tflops": number(row["tf32_tflops"]),
            "fp16_tflops": number(row["fp16_tensor_tflops"]),
            "sm_count": number(row["sm_count"]),
            "clock_ghz": _clock_ghz(row),
            "pcie_generation": number(row["pcie_gen"]),
            "nvlink_gb_s": number(row["nvlink_gbs"]),
            "jpeg_decoders": number(row["jpeg_decoders"]),
            **video,
            "watts": WATTS_AND_L2_MIB[row["gpu_id"]][0],
            "l2_mib": WATTS_AND_L2_MIB[row["gpu_id"]][1],
            "built_like": BUILT_LIKE.get(row["architecture"]),
            "source": "datasheets",
            "unverified": [*row["unverified_fields"].split(), "watts", "l2_mib", *video],
        }
    )


def _is_sxm(row: Row) -> bool:
    if row["cloud"] == "azure":
        return row["name"].startswith("Standard_ND")
    if row["cloud"] == "lambda":
        return "sxm" in row["name"] or row["gpu_interconnect"] in ("nvlink", "nvswitch")
    return True


def gpu_id_of(row: Row) -> str:
    """The tables say "A100" for four different cards. An unknown card keeps its own name."""
    model = row["gpu_model"]
    if "gpu_id" in row:
        return row["gpu_id"]
    if model in SXM_GENERATION:
        form = SXM_GENERATION[model] if _is_sxm(row) else "pcie"
        return f"{model.lower()}-{form}-{row['gpu_mem_gib']}gb"
    return SINGLE_FORM.get(model, model.lower().replace(" ", "-"))
