"""The package's build step, which compiles the kernels on all cores. Nothing imports it at run time."""

import os
import subprocess
import sys
from copy import copy
from pathlib import Path

from setuptools import Extension
from setuptools.command.build_ext import build_ext


class Build(build_ext):
    def build_extensions(self) -> None:
        self.parallel = os.cpu_count()
        super().build_extensions()

    def build_extension(self, ext: Extension) -> None:
        """Each has a thread. Cython keeps global state, so it gets a process."""
        translated = copy(ext)
        translated.sources = [str(Path(self.build_temp, f"{ext.name}.c"))]
        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, "-m", "cython", *ext.sources, "-o", *translated.sources], check=True)
        super().build_extension(translated)
