summary: MLCommons' checker and reference programs, at the commit that axs is tested against.
commit: b66003e10e2db4b8c36a448b0545ec90fcc6e9e9
query: ["^^", substitute, "git_repo,url=https://github.com/mlcommons/inference.git,checkout=#{commit}#"]
