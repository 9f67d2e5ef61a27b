# micromamba create -f environment.yml (or conda env create), in this folder; then `layoutlab lab notebooks`.
name: layoutlab
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - anywidget>=0.9
  - greenlet>=3.0
  - ipython>=7.34
  - ipywidgets>=7.7
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - ml_dtypes>=0.5
  - numpy>=2.0
  - pillow>=10
  - pygments>=2.18
  - scipy>=1.13
  - sympy>=1.13
  - tqdm>=4.66
  - traitlets>=5.7
  - wrapt>=1.16
  - pip
  - pip:
      - z3-solver==5.5.0.0
      - -e .
