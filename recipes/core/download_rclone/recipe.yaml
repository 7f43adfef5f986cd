summary: Copy a file or folder from one of your rclone remotes.
provides: downloaded
revision: 1
parameters:
  rclone_path: {help: "REMOTE:PATH, with a remote from your rclone configuration."}
  sha256: {default: null, help: The SHA-256 that a single file must have.}
  md5: {default: null, help: The MD5 that a single file must have.}
resumable: true
check: ["${python}", "${programs}", fetch.rclone, check]
run: ["${python}", "${programs}", fetch.rclone]
adopt: ["${python}", "${programs}", fetch.adopt, file-or-folder]
