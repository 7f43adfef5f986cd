summary: A virtual environment built by pip. Its path is that of its interpreter.
provides: python_env
revision: 1
parameters:
  requirements: {type: list, help: "As pip takes them: requirements:=six==1.17.0:idna"}
  python_version: {default: null, help: "If given, it must be that of the Python that runs axs."}
run: ["${python}", "${programs}", fetch.python_env]
adopt: false
