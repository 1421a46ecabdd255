channels:
- conda-forge
dependencies:
- python=3.11.7
- pip<=23.2.1
- pip:
  - mlflow==3.18.2
  - nltk==3.10.4
  - numba==0.68.1
  - numpy==2.4.6
  - onnxruntime==1.32.0
  - pyarrow==26.0.1
  - safetensors==0.8.0
  - tokenizers==0.23.3
  - torch==2.13.0
  - transformers==5.27.1
name: mlflow-env
