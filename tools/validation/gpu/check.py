#!/usr/bin/env python3
"""Starts the check. pack.py puts this file at the top of the bundle."""

from pathlib import Path

from validation.gpu.command import main

if __name__ == "__main__":
    main(Path(__file__).resolve().parent)
