# The rules' environment under `--sdm conda`. It holds the dependencies; jobs borrow headprune from the caller.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - accelerate==1.16.0
      - datasets==5.2.0
      - filelock==4.7.0
      - huggingface_hub==2.8.0
      - Jinja2==3.1.6
      - matplotlib==3.11.2
      - numpy==2.4.6
      - openpyxl==3.1.5
      - pandas==3.1.2
      - py3langid==0.4.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - PyYAML==6.0.5
      - sacrebleu==2.6.0
      - scipy==1.17.1
      - sentencepiece==0.2.3
      - torch==2.13.0
      - tqdm==4.70.2
      - transformers==5.27.1
      - webencodings==0.6.1
      - xopen==2.1.0
      - xxhash==4.1.0
      - protobuf
