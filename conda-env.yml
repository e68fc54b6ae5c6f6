# conda env create -f conda-env.yml, from the root of a clone
name: gpukselect
channels:
  - rapidsai
  - conda-forge
dependencies:
  - python=3.12
  - cuda-version>=13.0,<=13.3  # 12.9 with a driver older than 580, or a V100
  - cupy>=14.0.1,!=14.1.0
  - charset-normalizer>=3.4
  - jinja2>=3.1
  - joblib>=1.4
  - matplotlib-base>=3.9
  - numba>=0.61.2,<0.69
  - numpy>=2.0
  - pandas>=2.2.2
  - pyarrow>=19.0.1
  - rich>=13.8
  - scikit-learn>=1.6
  - scipy>=1.14
  - threadpoolctl>=3.5
  - typer>=0.19.2
  # From the rapidsai channel. Only backend="cuml" and clusters of GPUs need these two.
  - cuml=26.10
  - dask-cuda=26.10
  - pip
  - pip:
      - .
