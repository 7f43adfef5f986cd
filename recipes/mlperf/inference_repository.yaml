# For a recipe that runs MLCommons' own programs.
parameters:
  inference_path:
    type: path
    default: null
    help: Your own checkout of mlcommons/inference. By default axs fetches a pinned commit.
needs:
  inference:
    - path: ${inference_path}
    - query: "@mlcommons_inference"
