summary: Download one file, and check it against a checksum if one is given.
provides: downloaded
revision: 1
measurement: false
parameters:
  url: {help: "The https, http or file URL to download."}
  sha256: {default: null, help: The file's expected SHA-256 checksum.}
  md5: {default: null, help: The file's expected MD5 checksum.}
  file_path:
    {default: null, help: The name to save the file under. The default is the last part of the URL.}
resumable: true
run: ["${python}", "${programs}", fetch.url]
adopt: ["${python}", "${programs}", fetch.adopt, file]
