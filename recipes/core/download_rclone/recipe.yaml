summary: Copy a file or folder from one of your rclone remotes.
provides: downloaded
revision: 1
measurement: false
parameters:
  rclone_path:
    {help: "What to copy, as REMOTE:PATH. The remote must be in your rclone configuration."}
  sha256: {default: null, help: "The expected SHA-256 checksum, when copying a single file."}
  md5: {default: null, help: "The expected MD5 checksum, when copying a single file."}
resumable: true
check: ["${python}", "${programs}", fetch.rclone, check]
run: ["${python}", "${programs}", fetch.rclone]
adopt: ["${python}", "${programs}", fetch.adopt, file-or-folder]
