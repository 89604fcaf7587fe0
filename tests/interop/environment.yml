# What `./dev test interop` needs from conda-forge. tools/interop.sh creates it and installs the rest into it.
name: upriver-interop
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python 3.12.*
  - pip
  - minio-server
  - openjdk 17.*  # Spark and the catalogs
  - maven  # Fetches the jars of Delta and Unity Catalog.
  - openssl >=3.2  # Hands Java the system's certificate authorities.
  - nodejs 22.*  # Azurite
  - go-nocgo 1.26.*  # Builds fake-gcs-server.
