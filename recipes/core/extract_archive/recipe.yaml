summary: Unpack a tar, zip or gz file.
provides: extracted
revision: 1
measurement: false
parameters:
  archive_path: {type: path, help: The archive to unpack. Its format is detected from its content.}
  strip_components:
    type: int
    min: 0
    default: 0
    help: How many leading folders to remove from each path, as in tar.
  archive_format:
    default: null
    identity: false
    help: Ignored, because the format is detected. It is accepted for compatibility.
classic_name: extracted_${archive_path}
run: ["${python}", "${programs}", fetch.extract]
adopt: false
