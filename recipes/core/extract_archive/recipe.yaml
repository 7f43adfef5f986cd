summary: Unpack a tar, zip or gz file.
provides: extracted
revision: 1
parameters:
  archive_path: {type: path, help: The archive. Its format is told from its content.}
  strip_components: {type: int, min: 0, default: 0, help: Leading folders to leave out.}
  archive_format: {default: null, identity: false, help: "Accepted, and not needed."}
classic_name: extracted_${archive_path}
run: ["${python}", "${programs}", fetch.extract]
adopt: false
