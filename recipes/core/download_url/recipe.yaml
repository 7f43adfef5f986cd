summary: Download one file, and check it against a checksum if one is given.
provides: downloaded
revision: 1
parameters:
  url: {help: "An https, http or file URL."}
  sha256: {default: null, help: The SHA-256 that the file must have.}
  md5: {default: null, help: The MD5 that the file must have.}
  file_path: {default: null, help: The name to give it. By default the URL's last part.}
resumable: true
run: ["${python}", "${programs}", fetch.url]
adopt: ["${python}", "${programs}", fetch.adopt, file]
