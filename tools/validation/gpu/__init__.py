"""The bundle that checks advisor on a real GPU. tools/gpu-check packs it."""
