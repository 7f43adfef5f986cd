# MLCommons' own programs, at the commit whose behaviour axs is tested against.
parameters:
  inference_path: {type: path, default: null, help: Your own checkout of mlcommons/inference.}
needs:
  inference:
    - path: ${inference_path}
    - query: git_repo,url=https://github.com/mlcommons/inference.git,checkout=b66003e10e2db4b8c36a448b0545ec90fcc6e9e9
