summary: Build a virtual environment with pip. The entry's path is its Python interpreter.
provides: python_env
revision: 1
measurement: false
parameters:
  requirements:
    type: list
    help: The packages to install, in pip's syntax, such as requirements:=six==1.17.0:idna
  python_version:
    {default: null, help: A Python version such as 3.11. It must be the version that runs axs.}
run: ["${python}", "${programs}", fetch.python_env]
adopt: false
