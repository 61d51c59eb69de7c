"""Seconds from the demo's command to its first finished step, with an empty and a filled cache."""

import os
import subprocess
import sys
import tempfile
import time


def seconds_to_first_step(folder: str, name: str) -> float:
    command = [sys.executable, "-m", "adsh_prg", "train", "--config=digits_mnar"]
    command += ["--config.log_every=1", f"--workdir={folder}/{name}"]
    environment, start = {**os.environ, "ADSH_PRG_CACHE": f"{folder}/cache"}, time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout or () if line.startswith("step"))
        process.kill()
        return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in ("first", "second", "third"):
            print(f"{name} start of the demo: {seconds_to_first_step(folder, name):.1f} s")
