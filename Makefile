# Needs Python 3.11 or later. Each target sets up .venv, or uses the active conda environment
# if it was made from environment.yml.
PYTHON ?= python3
export PYTHONPATH := $(CURDIR)

IN_CONDA := $(shell ls "$$CONDA_PREFIX"/conda-meta/pyagrum-* "$$CONDA_PREFIX"/conda-meta/papermill-* >/dev/null 2>&1 && echo yes)
ifdef IN_CONDA
RUN := "$$CONDA_PREFIX/bin/python" -m
else
RUN := .venv/bin/python -m
INSTALLED := .venv/installed
INSTALLED_DEV := .venv/installed-dev
endif
DATA_OPTION := $(if $(DATA),--data "$(DATA)")

.PHONY: help reproduce lab demo test check bench walkthroughs lock

help:
	@echo "make reproduce [DATA=folder]   all 28 items and the studies, into figures/"
	@echo "make lab                       JupyterLab, on the start page"
	@echo "make demo                      finish a partly coded video, on simulated files"
	@echo "make test                      the tests"
	@echo "make check                     ruff and mypy"
	@echo "make bench [DATA=folder]       speed beside the peers; with DATA, accuracy too"
	@echo "make walkthroughs              refresh the walkthroughs' outputs"
	@echo "make lock                      pin the ranges of pyproject.toml again (needs uv)"

reproduce: $(INSTALLED)
	@$(RUN) aurepro reproduce $(DATA_OPTION) $(ARGS)

lab demo: $(INSTALLED)
	@$(RUN) aurepro $@ $(ARGS)

test: $(INSTALLED_DEV)
	$(RUN) pytest -n auto --dist worksteal $(ARGS)

check: $(INSTALLED_DEV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

bench: $(INSTALLED_DEV)
	@$(RUN) tests.benchmarks $(DATA_OPTION) $(ARGS)

walkthroughs: $(INSTALLED_DEV)
	$(RUN) tests.walkthroughs

lock:
	uv pip compile --universal --no-header --no-annotate --all-extras --python-version 3.11 pyproject.toml -o requirements.lock

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("aurepro needs Python 3.11 or later. Name one with PYTHON=...")'
	@echo "Setting up .venv; this takes a minute or two, once."
	@$(PYTHON) -m venv .venv
	@$(RUN) pip install --quiet --constraint requirements.lock --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	@$(RUN) pip install --quiet --constraint requirements.lock --editable ".[dask,dev]"
	@touch $@
