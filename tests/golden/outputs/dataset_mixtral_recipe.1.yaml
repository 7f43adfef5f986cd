source:
- https://inference.mlcommons-storage.org/metadata/mixtral-8x7b-validation-dataset
- --file=09292024_mixtral_15k_mintoken2_v1.pkl
- --md5=ded6c711288c9bbca02929855557b8c1
