"""For pip only: generates the interfaces with CMake. colcon uses CMakeLists.txt directly."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

NAME = "v2v_llm_ros"


class WithBinaries(Distribution):
    def has_ext_modules(self):
        return True


class BuildInterfaces(build_py):
    def run(self):
        import rosidl_adapter

        prefix = Path(rosidl_adapter.__file__).parents[4]  # pip's build environment
        stage = Path(self.get_finalized_command("build").build_temp, "stage").resolve()
        package = Path(self.build_lib, NAME)
        for stale in (stage, package):
            shutil.rmtree(stale, ignore_errors=True)
        environment = dict(os.environ, AMENT_PREFIX_PATH=str(prefix))
        options = {
            "CMAKE_PREFIX_PATH": prefix,
            "CMAKE_INSTALL_PREFIX": stage,
            "CMAKE_BUILD_TYPE": "Release",
            "Python3_EXECUTABLE": sys.executable,
            "BUILD_TESTING": "OFF",
        }
        with tempfile.TemporaryDirectory() as build:
            configure = ["-S", ".", "-B", build, *(f"-D{k}={v}" for k, v in options.items())]
            install = ["--build", build, "-j", str(os.cpu_count()), "--target", "install"]
            for arguments in (configure, install):
                subprocess.run(["cmake", *arguments], env=environment, check=True)
        modules = next(stage.glob(f"lib/python*/site-packages/{NAME}"))
        shutil.copytree(modules, package, ignore=shutil.ignore_patterns("__pycache__"))
        files = [*stage.glob("lib/*.so"), *stage.glob(f"lib/{NAME}/*"), *stage.glob("share/**/*")]
        self.distribution.data_files += [
            (str(file.parent.relative_to(stage)), [str(file)]) for file in files if file.is_file()
        ]


setup(
    packages=[NAME],
    data_files=[(f"share/{NAME}", ["package.xml"])],
    distclass=WithBinaries,
    cmdclass={"build_py": BuildInterfaces},
)
